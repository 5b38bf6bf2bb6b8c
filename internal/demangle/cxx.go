package demangle

import (
	"regexp"
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

// maxDepth bounds a C++ name's nesting, since printing takes time by its square.
const maxDepth = 1 << 11

const blockPrefix = "___Z"

// isCXX reports whether symbol has the prefix of a C++ name or of a block inside a C++ function.
func isCXX(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, blockPrefix)
}

// readCXX spells names as LLVM does, and mends the places where the library does not.
func readCXX(symbol string) (string, bool) {
	scoped, ok := scopedExpressions(symbol)
	if !ok {
		return "", false
	}
	if len(scoped) > 0 {
		return readScoped(symbol, scoped)
	}
	tree, ok := parseCXX(symbol)
	if !ok {
		return "", false
	}
	return printCXX(tree, symbol)
}

func parseCXX(symbol string) (itanium.AST, bool) {
	tree, err := itanium.ToAST(symbol, itanium.LLVMStyle)
	padded := err != nil && (strings.Contains(symbol, "C1B") || strings.Contains(symbol, "C2B"))
	if padded {
		// Having taken a tagged constructor's only parameter for a result, the library wants another.
		end := strings.IndexByte(symbol+".", '.')
		tree, err = itanium.ToAST(symbol[:end]+"v"+symbol[end:], itanium.LLVMStyle)
	}
	if err != nil || len(symbol) > maxDepth && height(tree, map[itanium.AST]int{}) > maxDepth {
		return nil, false
	}
	function, _ := cutClones(tree)
	return tree, mendTaggedConstructor(function) || !padded
}

func printCXX(tree itanium.AST, symbol string) (string, bool) {
	tree, suffix := cutClones(tree)
	if at := strings.Index(symbol, ".cold"); at >= 0 && strings.HasPrefix(symbol, blockPrefix) {
		suffix = symbol[at:]
	}
	name := itanium.ASTToString(tree, itanium.LLVMStyle, itanium.MaxLength(maxNameBits))
	if !isWhole(name) {
		return "", false
	}
	if strings.Contains(name, "< <") {
		name = lessThanTemplates.Replace(name)
	}
	if strings.Contains(symbol, "objcproto") {
		name = protocolQualifier.ReplaceAllString(name, "<$1>")
		name = qualifiedID.ReplaceAllString(name, "id$1")
	}
	return withSuffix(name, suffix), true
}

var (
	lessThanTemplates = strings.NewReplacer("operator< <", "operator<<", "operator<< <", "operator<<<")
	// Objective-C++ mangles NSObject<P> as a type with a vendor's qualifier.
	protocolQualifier = regexp.MustCompile(` objcproto\d+(\w+)`)
	qualifiedID       = regexp.MustCompile(`\bobjc_object(<\w+>)\*`)
)

// cutClones splits a function from the suffixes that mark the compiler's copies of it, such as ".isra.0.cold".
func cutClones(tree itanium.AST) (function itanium.AST, suffix string) {
	for {
		clone, ok := tree.(*itanium.Clone)
		if !ok {
			return tree, suffix
		}
		tree, suffix = clone.Base, clone.Suffix+suffix
	}
}

// mendTaggedConstructor gives back the first parameter of a constructor template
// with an ABI tag, as libc++ has many, which the library takes for a result.
func mendTaggedConstructor(tree itanium.AST) (mended bool) {
	typed, ok := tree.(*itanium.Typed)
	if !ok {
		return false
	}
	function, ok := typed.Type.(*itanium.FunctionType)
	if !ok || function.Return == nil || !isConstructor(typed.Name) {
		return false
	}
	if first, ok := function.Return.(*itanium.BuiltinType); !ok || first.Name != "void" {
		function.Args = append([]itanium.AST{function.Return}, function.Args...)
	}
	function.Return = nil
	return true
}

func isConstructor(name itanium.AST) bool {
	switch name := name.(type) {
	case *itanium.Template:
		return isConstructor(name.Name)
	case *itanium.Qualified:
		return isConstructor(name.Name)
	case *itanium.TaggedName:
		return isConstructor(name.Name)
	case *itanium.Constructor:
		return true
	}
	return false
}

// height returns how deeply tree nests. Subtrees are shared, so known holds those already measured.
func height(tree itanium.AST, known map[itanium.AST]int) int {
	if h, ok := known[tree]; ok {
		return h
	}
	known[tree] = 0
	below := 0
	tree.Traverse(func(part itanium.AST) bool {
		if part != tree {
			below = max(below, height(part, known))
		}
		return part == tree
	})
	known[tree] = below + 1
	return below + 1
}
