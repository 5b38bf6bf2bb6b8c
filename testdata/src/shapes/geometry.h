#pragma once

namespace geometry {

struct Point {
  int x, y;

  int dot(const Point &other) const {
    return x * other.x + y * other.y;
  }
  int length_squared() const {
    return dot(*this);
  }
};

// Each unit that uses it has a copy, and the linker keeps one.
template <typename T>
__attribute__((noinline)) T clamp(T value, T low, T high) {
  if (value < low) {
    return low;
  }
  return value > high ? high : value;
}

class Box {
 public:
  Box(Point corner, int side);
  int area() const;
  int reach(int limit) const;

 private:
  Point corner_;
  int side_;
};

}  // namespace geometry
