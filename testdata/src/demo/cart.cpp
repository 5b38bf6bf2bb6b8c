#include "cart.h"

namespace demo {

bool Cart::add(const Product *product, int quantity) {
  if (count_ == kCapacity) {
    return false;
  }
  items_[count_++] = Item{product, quantity};
  return true;
}

long Cart::total() const {
  long sum = 0;
  for (int i = 0; i < count_; i++) {
    sum += price(&items_[i]);
  }
  return sum;
}

}  // namespace demo
