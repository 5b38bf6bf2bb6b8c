package swift

// conformanceRules are for the conformances that follow generic arguments. None is shown.
var conformanceRules = map[string]rule{
	"HP": {operands: "p", kind: kindConformanceRef},
	"Hp": {operands: "p", kind: kindConformanceRef},
	"HC": {parse: (*parser).concreteConformance},
	"HD": {operands: "tp#"},
	"HI": {operands: "dp#"},
	"HA": {operands: "dtp#"},
	"HO": {operands: "dt"},
	"HX": {operands: "D"},
	"g":  {operands: "d#", kind: kindRetroactive},
}

func (p *parser) concreteConformance() *node {
	p.popOperand('D')
	if p.popIf(kindConformanceRef) == nil {
		p.popModule()
		p.popProtocol()
	}
	p.popType()
	return p.hidden(kindConformance)
}

// popConformance pops the conformance that a witness or table belongs to, and returns the conforming type.
func (p *parser) popConformance() *node {
	signature := p.popIf(kindSignature)
	p.popModule()
	p.popProtocol()
	return p.polymorphic(p.popType(), signature)
}
