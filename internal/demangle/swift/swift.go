// Package swift reads the names that the Swift compiler mangles, and prints them
// in the simplified form of Xcode and atos: no modules, and argument labels in
// place of argument types.
//
// The grammar is docs/ABI/Mangling.rst of the Swift project. It is postfix: each
// operator takes its operands from a stack and leaves one node there. Most
// operators are regular enough to be a row of a table (see rule) that gives their
// operands and their wording. The rest have a function, in the file for their
// part of the grammar. A node carries its wording with it, so the printer knows
// only a few layouts and nothing of the grammar.
package swift

import (
	"strings"
	"sync"
)

// The limits are far above what compilers emit. A name past one is unreadable.
const (
	maxHeight = 1 << 10 // of the tree, and so of all recursion
	maxItems  = 1 << 16 // nodes in the tree, and operands on the stack
	maxText   = 1 << 16 // bytes of the symbol, of its identifiers together, and of the result
	maxVisits = 1 << 20 // nodes printed; a shared node counts each time
)

const (
	swift4Prefix  = "_T0"
	runtimePrefix = "_Tt"
)

// prefixes are those of Swift 5 and 6, 4.2, Embedded Swift, macro buffers, 4.0 and the Objective-C runtime.
var prefixes = [...]string{"$s", "$S", "$e", "@__swiftmacro_", swift4Prefix, runtimePrefix}

func prefixOf(symbol string) string {
	for _, prefix := range prefixes {
		if strings.HasPrefix(symbol, prefix) {
			return prefix
		}
	}
	return ""
}

// HasPrefix reports whether symbol starts as a Swift name does.
func HasPrefix(symbol string) bool { return prefixOf(symbol) != "" }

// Demangle returns the simplified form of symbol, and whether all of it could be read.
func Demangle(symbol string) (name string, ok bool) {
	ok = withTree(symbol, func(root *node, w *printer) {
		w.print(root)
		name = string(w.out)
	})
	return name, ok
}

// Generated reports whether symbol names a thunk, a witness, an outlined operation
// or other code that has no source of its own. It parses, but prints nothing.
func Generated(symbol string) (yes bool) {
	withTree(symbol, func(root *node, _ *printer) { yes = root.has(generated) })
	return yes
}

// unreadable is what the parser and the printer panic with to give a name up.
// It never leaves this package.
type unreadable struct{}

func require(ok bool) {
	if !ok {
		panic(unreadable{})
	}
}

// workspace is the memory that one name needs. It is reused for the next.
type workspace struct {
	parser  parser
	printer printer
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// withTree parses symbol and calls use with a tree that is valid until it returns.
func withTree(symbol string, use func(*node, *printer)) (ok bool) {
	prefix := prefixOf(symbol)
	if prefix == "" || len(symbol) > maxText {
		return false
	}
	space := workspaces.Get().(*workspace)
	defer func() {
		if cause := recover(); cause != nil && cause != (unreadable{}) {
			panic(cause)
		}
		space.parser.reset()
		space.printer = printer{out: space.printer.out[:0]}
		workspaces.Put(space)
	}()
	use(space.parser.parse(prefix, symbol[len(prefix):]), &space.printer)
	return true
}
