// At -Oz the run of stores that these functions share becomes OUTLINED_FUNCTION_n.
volatile int registers[6];

#define RESET()     \
  registers[0] = 3; \
  registers[1] = 1; \
  registers[2] = 4; \
  registers[3] = 1; \
  registers[4] = 5; \
  registers[5] = 9

int host_report(int value);

__attribute__((noinline)) int reset_and_report(int value) {
  RESET();
  return host_report(value) + 1;
}

__attribute__((noinline)) int reset_and_double(int value) {
  RESET();
  return host_report(value) * 2;
}

__attribute__((noinline)) void report_and_reset(int value) {
  registers[0] = value;
  RESET();
}

__attribute__((noinline)) void clear_and_reset(int value) {
  registers[value] = 0;
  RESET();
}

int main(int argc, char **argv) {
  report_and_reset(argc);
  clear_and_reset(argc);
  return reset_and_report(argc) + reset_and_double(argc);
}
