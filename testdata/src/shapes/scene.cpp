#include "geometry.h"

namespace {

__attribute__((noinline)) int shade(const geometry::Point &light, int depth) {
  auto dim = [&](int step) { return light.length_squared() >> step; };
  return dim(depth & 3) + geometry::clamp(depth, 2, light.x);
}

}  // namespace

extern "C" int draw_scene(int size) {
  geometry::Point corner{size, size + 2};
  geometry::Box box(corner, size);
  return box.area() + box.reach(size) + shade(corner, size);
}
