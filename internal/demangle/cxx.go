package demangle

import (
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

const (
	// maxSymbol bounds the library's recursion, which has no limit of its own.
	maxSymbol = 1 << 16
	// maxNameBits is the size, as a power of two, at which a readable name is given up.
	maxNameBits = 16
)

// isCXX reports whether symbol has the prefix of a C++ name or of a block inside a C++ function.
func isCXX(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "___Z")
}

func readCXX(symbol string) (string, bool) {
	return readWithLibrary(symbol, itanium.LLVMStyle, itanium.NoRust)
}

func readWithLibrary(symbol string, options ...itanium.Option) (string, bool) {
	if len(symbol) > maxSymbol {
		return "", false
	}
	name, err := itanium.ToString(symbol, append(options, itanium.MaxLength(maxNameBits))...)
	return name, err == nil && name != "" && len(name) < 1<<maxNameBits
}
