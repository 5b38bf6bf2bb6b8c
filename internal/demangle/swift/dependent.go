package swift

// dependentTypeRules are for the types that only a generic context or a declaration gives a meaning.
var dependentTypeRules = map[string]rule{
	"Qz": associatedType('a', (*parser).firstParameter),
	"QZ": associatedType('A', (*parser).firstParameter),
	"Qy": associatedType('a', (*parser).genericParameter),
	"QY": associatedType('A', (*parser).genericParameter),
	"Qx": associatedType('a', (*parser).popType),
	"QX": associatedType('A', (*parser).popType),
	"Qa": associatedType('i', (*parser).popType),

	"Qr": {text: "some", flags: compound},
	"Qu": {text: "some", flags: compound},
	"QR": {operands: "#", text: "some", flags: compound},
	"QU": {operands: "#", text: "some", flags: compound},
	"QO": {operands: "x", text: "<<opaque return type of %0>>", kind: kindOpaqueResult},
	"Qo": {parse: (*parser).opaqueType},

	"u": {parse: func(p *parser) *node {
		signature := p.pop(kindSignature)
		return p.polymorphic(p.popType(), signature)
	}},
}

func associatedType(name byte, base func(*parser) *node) rule {
	return rule{parse: func(p *parser) *node { return p.memberType(name, base) }}
}

// memberType pops the operand that names an associated type, and gets the type that has it from base.
func (p *parser) memberType(name byte, base func(*parser) *node) *node {
	return p.remember(p.phrase(kindOtherType, "%1.%0", p.popOperand(name), base(p)))
}

func (p *parser) popAssociatedName() *node {
	if protocol := p.popIf(kindProtocol); protocol != nil {
		return p.phrase(kindPart, "%0.%1", protocol, p.pop(kindIdentifier))
	}
	return p.pop(kindIdentifier)
}

func (p *parser) popAssociatedPath() *node {
	require(!p.top().is(kindEmptyList))
	return p.popList(".", (*parser).popAssociatedName)
}

func (a *arena) parameterType(depth, index int) *node {
	n := a.make(kindOtherType, asParameter, "")
	n.depth, n.number = int32(depth), int32(index)
	return n
}

func (p *parser) firstParameter() *node { return p.parameterType(0, 0) }

// genericParameter reads GENERIC-PARAM-INDEX.
func (p *parser) genericParameter() *node {
	switch {
	case p.accept('z'):
		return p.firstParameter()
	case p.accept('s'):
		return p.word(kindOtherType, "Self")
	case p.accept('d'):
		return p.parameterType(p.index()+1, p.index())
	}
	return p.parameterType(0, p.index()+1)
}

func (p *parser) opaqueType() *node {
	p.popRun(kindRetroactive)
	p.popRun(anyType | kindSeparator) // the generic arguments, which are not shown
	p.pop(kindEmptyList)
	return p.remember(p.phrase(kindOtherType, "%0.%1", p.pop(kindOpaqueResult), p.numeral(p.index())).with(compound))
}
