// The shared library that the ELF programs call.
int host_report(int value) {
  return value + 1;
}

int host_flush(void) {
  return 0;
}
