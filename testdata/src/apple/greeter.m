int host_run(int (^block)(int));
int count_twice(int start);

__attribute__((objc_root_class))
@interface Greeter
+ (int)defaultCount;
- (int)greet:(int)times loudly:(int)loud;
@end

@implementation Greeter
+ (int)defaultCount {
  return 3;
}

- (int)greet:(int)times loudly:(int)loud {
  return host_run(^(int extra) {
    return times * loud + extra;
  });
}
@end

@interface Greeter (Farewell)
- (int)wave;
@end

@implementation Greeter (Farewell)
- (int)wave {
  return [self greet:1 loudly:0] + 1;
}
@end

int main(void) {
  return count_twice([Greeter defaultCount]);
}
