// Each function is a shape of code that symbolizers get wrong.
#include "steps.h"

volatile int counter;

int second_unit(int value);
int scale_by_three(int value);
int draw_scene(int size);
void hand_written(void);

// Identical, so a linker may fold them.
OUT_OF_LINE int left_twin(int value) {
  return (value ^ counter) * 11;
}

OUT_OF_LINE int right_twin(int value) {
  return (value ^ counter) * 11;
}

// Stripping local symbols takes its name. second.c has a function of this name too.
OUT_OF_LINE static int private_helper(int value) {
  return host_report(value) - 5;
}

// Never called, and long enough that from address 0 it would cover live code.
#define TIMES_8(x) x x x x x x x x
int never_called(int value) {
#ifdef LONG_DEAD_CODE
  TIMES_8(TIMES_8(TIMES_8(counter += value; counter ^= 0x5a5a;)))
#endif
  return value - counter;
}

OUT_OF_LINE __attribute__((noreturn)) void spin(void) {
  while (1) {
    counter--;
  }
}

// Its call is its last instruction, so the return address is in the next function.
OUT_OF_LINE void ends_in_call(void) {
  spin();
}

// Both branches share one call, which therefore has line 0.
OUT_OF_LINE int follows_call(int value) {
  int result;
  if (value > 3) {
    result = host_report(17);
  } else {
    result = host_report(29);
  }
  return result + host_flush();
}

// Mach-O spells it with two underscores.
OUT_OF_LINE int _underscored(int value) {
  return value + counter + 41;
}

int main(int argc, char **argv) {
  outer_step(argc);
  if (argc > 12) {
    ends_in_call();
  }
  hand_written();
  int sum = left_twin(argc) + right_twin(argc + 1) + private_helper(argc);
  sum += follows_call(argc) + _underscored(argc);
  return sum + second_unit(sum) + scale_by_three(argc) + draw_scene(argc);
}
