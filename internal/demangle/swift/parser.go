package swift

import "strings"

// parser turns a symbol into a tree, one operator at a time.
type parser struct {
	scanner
	arena
	stack         []*node
	substitutions []*node  // what "A" can refer back to
	words         []string // what identifiers can refer back to
	spelt         int      // bytes of the identifiers that were put together from words
	repeated      int      // operands that substitutions have pushed
	labelsInTypes bool     // Swift 4.0 has no lists of labels
}

func (p *parser) reset() {
	p.arena.reset()
	*p = parser{arena: p.arena, stack: emptied(p.stack), substitutions: emptied(p.substitutions), words: emptied(p.words)}
}

func (p *parser) parse(prefix, body string) *node {
	p.rest = body
	if prefix == runtimePrefix {
		return p.runtimeName()
	}
	p.labelsInTypes = prefix == swift4Prefix
	// A dot starts what LLVM appended, such as ".cold.1", which the simplified form leaves out.
	for p.rest != "" && p.peek() != '.' {
		p.push(p.operator())
	}
	require(len(p.stack) == 1 && p.rest != ".")
	// A type alone is read too, unless it could be a shell's variable, such as $ex.
	require(p.top().is(anySymbol) || strings.ToLower(body) != body)
	return p.pop(anySymbol | anyType)
}

// operator reads one operator and returns its result. The commonest are here; the rest are rules.
func (p *parser) operator() *node {
	if isDigit(p.peek()) {
		return p.remember(p.identifier())
	}
	whole := p.rest
	switch c := p.next(); c {
	case 'A':
		return p.substitution()
	case 'S':
		return p.standardSubstitution()
	case 's':
		return swiftModule
	case 'y':
		return emptyList
	case '_':
		return separator
	case 'd':
		return variadic
	case 'C', 'O', 'V', 'P', 'a':
		return p.nominal(c)
	case 'G':
		return p.boundGeneric()
	case 'L':
		return p.specialName()
	case 'o':
		return p.operatorName()
	case 'F':
		return p.function()
	case 'v':
		return p.variable()
	case 'i':
		return p.subscript()
	case 'c':
		return p.functionType("")
	case 't':
		return p.tuple()
	case 'x':
		return p.parameterType(0, 0)
	case 'q':
		return p.genericParameter()
	case 'R':
		return p.requirement()
	case 'l':
		return p.signature(1)
	case 'r':
		return p.countedSignature()
	case 'I':
		return p.loweredFunctionType()
	}
	p.rest = whole
	return p.applyRule()
}

var (
	emptyList = &node{kind: kindEmptyList, layout: asNothing}
	separator = &node{kind: kindSeparator, layout: asNothing}
	variadic  = &node{kind: kindVariadic, layout: asNothing}
)
