#pragma once

namespace demo {

struct Product {
  const char *name;
  long cents;
};

struct Item {
  const Product *product;
  int quantity;
};

inline long unit_price(const Product *product) {
  return product->cents;
}

inline long price(const Item *item) {
  return unit_price(item->product) * item->quantity;
}

}  // namespace demo
