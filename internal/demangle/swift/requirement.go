package swift

import "strings"

// A requirement's code says both what it demands and how its subject is written.
// Each of these has a code for a generic parameter, for an associated type, for
// a path of associated types and for a type on the stack. A space is no code.
const (
	conformsCodes   = " pPQ"
	superclassCodes = "bcCB"
	sameTypeCodes   = "stTS"
	layoutCodes     = "lmML"
	inverseCodes    = "ijJI"
)

// requirement reads what follows "R".
func (p *parser) requirement() *node {
	switch {
	case p.accept('v'):
		return p.phrase(kindParameterMarker, "each %0", p.genericParameter())
	case p.accept('V'):
		return p.phrase(kindParameterMarker, "let %0", p.genericParameter(), p.popType())
	case p.accept('h'):
		return p.phrase(kindRequirement, "%0.shape == %1.shape", p.genericParameter(), p.popType())
	}
	if way := p.acceptWay(superclassCodes); way >= 0 {
		return p.phrase(kindRequirement, "%0: %1", p.subject(way), p.popType())
	}
	if way := p.acceptWay(sameTypeCodes); way >= 0 {
		return p.phrase(kindRequirement, "%0 == %1", p.subject(way), p.popType())
	}
	if way := p.acceptWay(layoutCodes); way >= 0 {
		return p.phrase(kindRequirement, "%0: %1", p.subject(way), p.layoutConstraint())
	}
	if way := p.acceptWay(inverseCodes); way >= 0 {
		return p.phrase(kindRequirement, "%1: ~Swift.%0", p.invertibleProtocol(), p.subject(way))
	}
	return p.phrase(kindRequirement, "%0: %1", p.subject(max(p.acceptWay(conformsCodes), 0)), p.popProtocol())
}

// acceptWay reads the next character if it is one of codes, and returns which, or -1.
func (p *parser) acceptWay(codes string) int {
	way := strings.IndexByte(codes, p.peek())
	if way >= 0 {
		require(p.next() != ' ')
	}
	return way
}

func (p *parser) subject(way int) *node {
	switch way {
	case 0:
		return p.genericParameter()
	case 1:
		return p.memberType('a', (*parser).genericParameter)
	case 2:
		return p.memberType('A', (*parser).genericParameter)
	}
	return p.popType()
}

func (p *parser) invertibleProtocol() *node {
	switch bit := p.index(); bit {
	case 0:
		return p.word(kindPart, "Copyable")
	case 1:
		return p.word(kindPart, "Escapable")
	default:
		return p.phrase(kindPart, "<bit %0>", p.numeral(bit))
	}
}

var (
	layouts = map[byte]string{
		'U': "_UnknownLayout", 'R': "_RefCountedObject", 'N': "_NativeRefCountedObject", 'C': "AnyObject",
		'D': "_NativeClass", 'T': "_Trivial", 'B': "_BridgeObject",
	}
	sizedLayouts   = map[byte]string{'e': "_Trivial(%0)", 'm': "_TrivialAtMost(%0)", 'S': "_TrivialStride(%0)"}
	alignedLayouts = map[byte]string{'E': "_Trivial(%0, %1)", 'M': "_TrivialAtMost(%0, %1)"}
)

func (p *parser) layoutConstraint() *node {
	if text, ok := p.acceptCode(sizedLayouts); ok {
		return p.phrase(kindPart, text, p.numeral(p.index()))
	}
	if text, ok := p.acceptCode(alignedLayouts); ok {
		return p.phrase(kindPart, text, p.numeral(p.index()), p.numeral(p.index()))
	}
	return p.word(kindPart, p.code(layouts))
}
