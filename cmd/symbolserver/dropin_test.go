package main

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"symbolserver/internal/testenv"
)

func TestDropInsGoByTheirLinksNames(t *testing.T) {
	sh, d := newShell(t), readDemo(t)
	address := fmt.Sprintf("%#x", demoStart+d.total)
	want := sh.run("llvm-symbolizer", "-e", d.binary, address).exits(0).prints("demo::Cart::total() const\n/src/demo/").stdout
	llvm := sh.running(sh.link("llvm-symbolizer-22"))
	llvm.run("-e", d.binary, address).exits(0).printsOnly(want)
	llvm.with("LLVM_SYMBOLIZER_OPTS=--no-demangle").run("-e", d.binary, address).exits(0).prints("_ZNK4demo4Cart5totalEv")
	llvm.run("--filter-markup").exits(2).says("--filter-markup")
	llvm.run("-e", "absent", address).exits(1).says("absent")

	alone := sh.write("alone/Demo", testenv.Read(t, d.binary))
	llvm.run("-e", alone, address).exits(0).prints("??:0:0")
	llvm.run("--symbols", d.bundle, "-e", alone, address).exits(0).printsOnly(want)
	llvm.with("SYMBOLSERVER_SYMBOLS="+d.bundle).run("-e", alone, address).exits(0).printsOnly(want)

	sh.running(sh.link("atos")).run("-o", d.bundle, address).exits(0).prints("demo::Cart::total() const (in Demo) (")
}

func TestDropInsAnswerBeforeTheNextQuestion(t *testing.T) {
	sh, d := newShell(t), readDemo(t)
	for _, args := range [][]string{{"llvm-symbolizer", "--output-style=JSON", "-e", d.binary}, {"atos", "-o", d.binary}} {
		in, out := sh.converse(args...)
		for range 2 {
			fmt.Fprintf(in, "%#x\n", demoStart+d.total)
			if line, err := out.ReadString('\n'); !strings.Contains(line, "demo::Cart::total") {
				t.Fatalf("%s answered %q, error %v", args[0], line, err)
			}
		}
	}
}

// The first crash is in an inlined call, past the end of a global: that takes CODE
// and DATA. The others pass through libc, and the sanitizer's own local functions.
const crashes = `
extern "C" { int printf(const char *, ...); void *calloc(unsigned long, unsigned long); void free(void *); void abort(); }
namespace shop {
int stock[4];
inline __attribute__((always_inline)) int at(int i) { return stock[i]; }
template <class T> __attribute__((noinline)) T count(T n) { return at(n + 3) + 1; }
}
int main(int argc, char **) {
  if (argc == 1) return shop::count(argc) * 2;
  if (argc == 2) abort();
  void *text = calloc(8, 1);
  free(text);
  return printf("%s|", (char *)text);
}
`

func TestAddressSanitizerPrintsTheSameFrames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("sanitizers prefer another symbolizer here")
	}
	sh := newShell(t)
	llvm := testenv.Program(t, "llvm-symbolizer-22")
	sh.write("crash.cpp", []byte(crashes))
	sh.running(testenv.Program(t, "clang-22")).run("-g", "-O1", "-fsanitize=address", "-fuse-ld=lld", "crash.cpp", "-o", "crash").exits(0)

	frames := func(symbolizer string, args []string) string {
		report := sh.running(sh.path("crash")).with("ASAN_SYMBOLIZER_PATH="+symbolizer, "ASAN_OPTIONS=handle_abort=1").run(args...).exits(1).says(" in main ", "crash.cpp:").stderr
		var lines []string
		for _, match := range regexp.MustCompile(`(?m)^ +#\d+ 0x[0-9a-f]+ (.*)$|(global variable .* defined in \S+)`).FindAllStringSubmatch(report, -1) {
			lines = append(lines, match[1]+match[2])
		}
		return strings.Join(lines, "\n")
	}
	link := sh.link("llvm-symbolizer")
	for _, args := range [][]string{{}, {"abort"}, {"after", "free"}} {
		if got, want := frames(link, args), frames(llvm, args); got != want {
			t.Errorf("through us:\n%s\nthrough LLVM:\n%s", got, want)
		}
	}
}
