package demangle

import (
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

func isRust(symbol string) bool {
	return strings.HasPrefix(symbol, "_R") || legacyRustEnd(symbol) > 0
}

// legacyRustEnd returns the length of the older kind of Rust name that symbol
// starts with, or 0. Such a name is also valid C++, but its last part is a hash.
func legacyRustEnd(symbol string) int {
	const marker, digits = "17h", 16
	at := strings.LastIndex(symbol, marker)
	end := at + len(marker) + digits + len("E")
	if !strings.HasPrefix(symbol, "_ZN") || at < 0 || end > len(symbol) || symbol[end-1] != 'E' {
		return 0
	}
	if strings.Trim(symbol[at+len(marker):end-1], "0123456789abcdef") != "" || end < len(symbol) && symbol[end] != '.' {
		return 0
	}
	return end
}

func readRust(symbol string) (string, bool) {
	end := legacyRustEnd(symbol) // such a name has dots of its own
	if end == 0 {
		if end = strings.IndexByte(symbol, '.'); end < 0 {
			end = len(symbol)
		}
	}
	name, err := itanium.ToString(symbol[:end], itanium.MaxLength(maxNameBits))
	return withSuffix(name, symbol[end:]), err == nil && isWhole(name)
}
