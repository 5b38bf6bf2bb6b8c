#pragma once

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

extern volatile int counter;

// In another module, so calls go through a stub.
int host_report(int value);
int host_flush(void);

INLINE void inner_step(int value) {
  counter = value;
}

INLINE void outer_step(int value) {
  for (int i = 0; i < 2; i++) {
    int scaled = value * (i + 3);
    inner_step(scaled);
  }
}
