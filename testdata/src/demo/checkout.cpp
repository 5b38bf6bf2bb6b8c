#include "cart.h"

extern "C" int printf(const char *format, ...);
extern "C" int strcmp(const char *a, const char *b);

namespace demo {

static const Product kShelf[] = {{"tea", 450}, {"milk", 120}, {"scone", 275}};

const Product *find_product(const char *name) {
  for (const Product &product : kShelf) {
    if (strcmp(product.name, name) == 0) {
      return &product;
    }
  }
  return nullptr;
}

static long discounted(const Cart &cart, int percent) {
  return cart.total() * (100 - percent) / 100;
}

long checkout(const Cart &cart, int discount_percent) {
  long due = discounted(cart, discount_percent);
  printf("%ld cents due\n", due);
  return due;
}

}  // namespace demo
