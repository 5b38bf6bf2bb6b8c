#include "geometry.h"

namespace geometry {

Box::Box(Point corner, int side) : corner_(corner), side_(clamp(side, 1, 100)) {}

int Box::area() const {
  return side_ * side_;
}

int Box::reach(int limit) const {
  return clamp(corner_.length_squared() + side_, 0, limit);
}

}  // namespace geometry
