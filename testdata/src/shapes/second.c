#include "steps.h"

int history[8];

OUT_OF_LINE static int private_helper(int value) {
  outer_step(value);
  return history[value & 7]++;
}

// Link-time optimisation inlines it into main, across units.
int scale_by_three(int value) {
  counter = value;
  return value * 3;
}

int never_called_either(int value) {
  return private_helper(value) * 9;
}

// GCC moves the unlikely branch to second_unit.cold.
OUT_OF_LINE __attribute__((cold)) static void complain(int value) {
  counter = host_report(-value);
}

OUT_OF_LINE int second_unit(int value) {
  if (value < 0) {
    complain(value);
    inner_step(value + 7);
    value = host_flush();
  }
  return private_helper(value) + 1;
}
