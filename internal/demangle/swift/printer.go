package swift

import (
	"strconv"
	"strings"
)

// printer writes a tree as text.
type printer struct {
	out         []byte
	visits      int
	specialized bool
}

func (w *printer) write(text string) {
	require(len(w.out)+len(text) <= maxText)
	w.out = append(w.out, text...)
}

func (w *printer) number(n int32) { w.write(strconv.Itoa(int(n))) }

func (w *printer) visit() {
	w.visits++
	require(w.visits <= maxVisits)
}

func (w *printer) print(n *node) {
	if n == nil {
		return
	}
	w.visit()
	switch n.layout {
	case asNothing:
	case asText:
		w.write(n.text)
	case asNumber:
		w.number(n.number)
	case asParameter:
		w.parameter(n)
	case asPhrase:
		w.phrase(n)
	case asList:
		for i, item := range n.children {
			if i > 0 {
				w.write(n.text)
			}
			w.print(item)
		}
	case asLabels:
		w.labels(n)
	case asDeclaration:
		w.declaration(n)
	case asSpecialized:
		if !w.specialized {
			w.write("specialized ")
		}
		w.specialized = true
		w.print(n.children[0])
	}
}

func (w *printer) phrase(n *node) {
	for text := n.text; ; {
		before, after, found := strings.Cut(text, "%")
		w.write(before)
		if !found {
			return
		}
		w.print(n.children[after[0]-'0'])
		text = after[1:]
	}
}

// parameter names a generic parameter: A, B and so on, and then A1, B1 one level further in.
func (w *printer) parameter(n *node) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for index := int(n.number); ; {
		w.write(letters[index%len(letters):][:1])
		if index /= len(letters); index == 0 {
			break
		}
	}
	if n.depth > 0 {
		w.number(n.depth)
	}
}

func (w *printer) labels(function *node) {
	w.write(function.text)
	w.print(function.children[attributesChild])
	w.write("(")
	for _, parameter := range parameterList(function) {
		switch {
		case parameter.is(kindIdentifier):
			w.print(parameter)
		case parameter.is(kindLabelled):
			w.print(parameter.children[0])
		default:
			w.write("_")
		}
		w.write(":")
	}
	w.write(")")
}

// declaration writes a name after the types that hold it and before the code that
// holds those: "Cart.total.getter", but "closure #1 in Cart.total.getter".
func (w *printer) declaration(n *node) {
	if outer := w.dottedPath(n); outer != nil {
		w.write(n.text)
		w.print(outer)
	}
}

// dottedPath writes n after those of its contexts that can stand before a dot, and returns the first that cannot.
func (w *printer) dottedPath(n *node) (outer *node) {
	w.visit()
	start := len(w.out)
	switch context := n.children[contextChild]; {
	case n.has(local), context.has(local | typed):
		outer = context
	case context.layout == asDeclaration:
		outer = w.dottedPath(context)
	default:
		w.print(context)
	}
	if len(w.out) > start {
		w.write(".")
	}
	w.print(n.children[nameChild])
	w.print(n.children[callChild])
	return outer
}
