// Package oracle asks readers that are not ours what lies at an address, for
// tests and benchmarks to compare with: LLVM's tools, and the standard library.
package oracle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
)

// The programs that this package runs.
const (
	Symbolizer = "llvm-symbolizer-22"
	Objcopy    = "llvm-objcopy-22"
)

// Frame is one entry of an inline chain. The field names are llvm-symbolizer's.
type Frame struct {
	FunctionName string // the linkage name
	FileName     string
	Line, Column uint32
}

// LLVM returns llvm-symbolizer's inline chain, innermost first, for each
// linked address. arch picks a fat file's slice, and may be empty.
func LLVM(path, arch string, addresses []uint64) ([][]Frame, error) {
	var input strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&input, "%#x\n", address)
	}
	cmd := exec.Command(Symbolizer, "--no-debuginfod", "--no-demangle", "--output-style=JSON", "--default-arch="+arch, "--obj="+path)
	cmd.Stdin = strings.NewReader(input.String())
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Symbolizer, err)
	}
	chains := make([][]Frame, len(addresses))
	answers := json.NewDecoder(bytes.NewReader(output))
	for i := range chains {
		var answer struct{ Symbol []Frame }
		if err := answers.Decode(&answer); err != nil || len(answer.Symbol) == 0 {
			return nil, fmt.Errorf("%s gave no answer for %#x in %s", Symbolizer, addresses[i], path)
		}
		chains[i] = answer.Symbol
	}
	return chains, nil
}

// CopyWithoutSymbols copies an ELF file so that LLVM answers from its DWARF
// alone. With a symbol table, or a build id to find one by, it names the
// outermost frame after whichever alias comes last.
func CopyWithoutSymbols(from, to string) error {
	output, err := exec.Command(Objcopy, "--strip-all", "--keep-section=.debug_*", "--keep-section=.zdebug_*",
		"--allow-broken-links", "--remove-section=.dynsym", "--remove-section=.note.gnu.build-id", from, to).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", Objcopy, err, output)
	}
	return scrubBuildID(from, to)
}
