package demangle

import (
	"slices"
	"strings"

	itanium "github.com/ianlancetaylor/demangle"
)

// An expression such as std::is_void<T>::value is mangled with "sr". GCC lets later parts
// of the name refer back to its scopes, and Clang does not. The library counts as neither
// does, and so takes the wrong type for each later reference. So we have it read other
// expressions, which count rightly and differ only in how they start, and mend the tree.
const (
	scopeMark    = "\x00"
	scopesAsCall = "dtcl1" + scopeMark        // Clang's: mark(std, is_void<T>).value
	scopesAsType = "dtpl1" + scopeMark + "st" // GCC's: (mark + sizeof(std::is_void<T>)).value

	// maxReread bounds a name's length times the number of such expressions, since each costs a parse.
	maxReread = 1 << 16
)

// scopedExpressions returns where each expression that the library may miscount has its "sr".
func scopedExpressions(symbol string) (offsets []int, ok bool) {
	for at, reread := 0, 0; ; at += len("sr") {
		next := strings.Index(symbol[at:], "sr")
		if next < 0 {
			return offsets, true
		}
		at += next
		if rest := symbol[at+len("sr"):]; rest == "" || strings.IndexByte("123456789N", rest[0]) < 0 {
			continue
		}
		if reread += len(symbol); reread > maxReread {
			return nil, false
		}
		if isOperator(symbol, at) {
			offsets = append(offsets, at)
		}
	}
}

// isOperator reports whether two letters lie outside any identifier, where any two bytes would do.
func isOperator(symbol string, at int) bool {
	_, ok := parseCXX(symbol[:at] + scopeMark + scopeMark + symbol[at+2:])
	return !ok
}

// readScoped takes a name for Clang's, as LLVM does, unless it cannot be.
func readScoped(symbol string, offsets []int) (string, bool) {
	byClang, byGCC := symbol, symbol
	couldBeClangs := true
	for _, at := range slices.Backward(offsets) {
		end := at + len("sr")
		byGCC = byGCC[:at] + scopesAsType + byGCC[end:]
		switch rest := symbol[end:]; {
		case rest[0] == 'N':
			couldBeClangs = couldBeClangs && couldBeDependent(rest[1:])
			byClang = byClang[:at] + scopesAsCall + "st" + byClang[end+1:]
		case strings.HasSuffix(symbol[:at], "gs") && isOperator(symbol, at-len("gs")):
			byClang = byClang[:at-len("gs")] + scopesAsCall + "gs" + byClang[end:]
		default:
			byClang = byClang[:at] + scopesAsCall + byClang[end:]
		}
	}
	if couldBeClangs {
		if name, ok := readMarked(byClang); ok {
			return name, true
		}
	}
	return readMarked(byGCC)
}

// couldBeDependent reports whether text may start with a template's parameter, a decltype, or a reference back to one.
func couldBeDependent(text string) bool {
	return len(text) > 1 && (text[0] == 'T' || text[0] == 'D' || text[0] == 'S' && text[1] <= 'Z')
}

func readMarked(symbol string) (string, bool) {
	tree, ok := parseCXX(symbol)
	if !ok {
		return "", false
	}
	seen := map[itanium.AST]bool{}
	tree.Traverse(func(part itanium.AST) bool {
		if seen[part] {
			return false
		}
		seen[part] = true
		restoreScopes(part)
		return true
	})
	name, ok := printCXX(tree, symbol)
	name = strings.ReplaceAll(name, scopeMark+".", "")
	return name, ok && !strings.Contains(name, scopeMark)
}

// restoreScopes turns either form into std::is_void<T>::mark.value, in place since subtrees are shared.
func restoreScopes(part itanium.AST) {
	member, ok := part.(*itanium.Binary)
	if !ok {
		return
	}
	marked, ok := member.Left.(*itanium.Binary)
	if !ok {
		return
	}
	if mark, ok := marked.Left.(*itanium.Name); !ok || mark.Name != scopeMark {
		return
	}
	scopes := []itanium.AST{marked.Right}
	if list, ok := marked.Right.(*itanium.ExprList); ok {
		scopes = list.Exprs
	}
	restored := marked.Left
	for i, scope := range slices.Backward(scopes) {
		switch s := scope.(type) {
		case *itanium.Name, *itanium.Template:
		case *itanium.Unary:
			if i > 0 {
				return
			}
			if s.SizeofType {
				scope = s.Expr
			}
		default:
			return // it is GCC's form, which has no end marker, and we have read past it
		}
		restored = &itanium.Qualified{Scope: scope, Name: restored}
	}
	member.Left = restored
}
