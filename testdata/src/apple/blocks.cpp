extern "C" int host_run(int (^block)(int));

namespace tally {

__attribute__((noinline)) int count(int start) {
  return host_run(^(int step) {
    return start + step;
  });
}

}  // namespace tally

extern "C" int count_twice(int start) {
  return tally::count(tally::count(start));
}
