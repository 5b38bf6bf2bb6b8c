package swift

import (
	"strconv"
	"strings"
)

// derivativeRules are for automatic differentiation.
var derivativeRules = map[string]rule{
	"TJ":  {parse: func(p *parser) *node { return p.derivative("%0 of %1") }},
	"TJV": {parse: func(p *parser) *node { return p.derivative("vtable thunk for %0 of %1") }, flags: generated},
	"TJO": {parse: (*parser).selfReorderingThunk, flags: generated},
	"TJS": {parse: (*parser).subsetThunk, flags: generated},
	"WJ":  {parse: (*parser).differentiabilityWitness},
}

var (
	derivatives = map[byte]string{
		'f': "forward-mode derivative", 'r': "reverse-mode derivative", 'd': "differential", 'p': "pullback",
	}
	differentiabilities = map[byte]string{'f': "forward-mode", 'r': "reverse-mode", 'd': "normal", 'l': "linear"}
)

// indexSubset reads INDEX-SUBSET and the character that ends it.
func (p *parser) indexSubset(end byte) *node {
	bits := p.acceptRun("SU")
	require(bits != "" && p.accept(end))
	var members []string
	for i, bit := range bits {
		if bit == 'S' {
			members = append(members, strconv.Itoa(i))
		}
	}
	return p.word(kindPart, "{"+strings.Join(members, ", ")+"}")
}

func (p *parser) derivative(text string) *node {
	which := p.word(kindPart, p.code(derivatives))
	p.indexSubset('p')
	p.indexSubset('r')
	return p.phrase(kindGlobal, text, which, p.build(kindPart, "gs", "%0"))
}

func (p *parser) selfReorderingThunk() *node {
	p.code(derivatives)
	return p.build(kindGlobal, "tts", "autodiff self-reordering reabstraction thunk for %0")
}

func (p *parser) subsetThunk() *node {
	which := p.word(kindPart, p.code(derivatives))
	p.indexSubset('p')
	p.indexSubset('r')
	p.indexSubset('P')
	from := p.popType()
	if function := p.popIf(kindEntity | kindGlobal); function != nil {
		from = function
	}
	return p.phrase(kindGlobal, "autodiff subset parameters thunk for %0 from %1", which, from)
}

func (p *parser) differentiabilityWitness() *node {
	const text = "%0 differentiability witness for %1 with respect to parameters %2 and results %3%4"
	which := p.word(kindPart, p.code(differentiabilities))
	signature := p.popIf(kindSignature)
	if signature != nil {
		signature = p.phrase(kindPart, " with %0", signature)
	}
	return p.phrase(kindGlobal, text, which, p.popOperand('g'), p.indexSubset('p'), p.indexSubset('r'), signature)
}
