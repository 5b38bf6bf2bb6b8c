#include "cart.h"

// A product that is not on the shelf is added as null, and checkout crashes.
int main(int argc, char **argv) {
  demo::Cart cart;
  for (int i = 1; i < argc; i++) {
    cart.add(demo::find_product(argv[i]), 1);
  }
  return demo::checkout(cart, 10) > 0 ? 0 : 1;
}
