#pragma once

#include "item.h"

namespace demo {

class Cart {
 public:
  bool add(const Product *product, int quantity);
  long total() const;

 private:
  static constexpr int kCapacity = 16;
  Item items_[kCapacity];
  int count_ = 0;
};

const Product *find_product(const char *name);
long checkout(const Cart &cart, int discount_percent);

}  // namespace demo
