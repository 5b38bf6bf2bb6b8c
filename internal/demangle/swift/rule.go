package swift

// rule describes an operator.
type rule struct {
	// operands has a letter for each operand, in the order that they are written (see
	// popOperand). A last "#" is an INDEX that follows the operator; "+" is one counted from 1.
	operands string
	// text is the result's wording, with %N for operand N.
	text string
	// flags are given to the result.
	flags flags
	// kind is the result's kind, if it is not the table's.
	kind kind
	// parse, if set, makes the result in place of operands, text and kind.
	parse func(*parser) *node
}

// longestOperator is the length of the longest key of rules.
const longestOperator = 4

var rules = mergeRules(map[kind][]map[string]rule{
	kindGlobal:      {metadataRules, witnessRules, valueWitnessRules(), thunkRules, specializationRules, derivativeRules},
	kindEntity:      {entityRules, macroRules},
	kindOtherType:   {typeRules, builtinRules(), dependentTypeRules},
	kindFunction:    {functionRules},
	kindConformance: {conformanceRules},
})

func mergeRules(tables map[kind][]map[string]rule) map[string]*rule {
	merged := map[string]*rule{}
	for k, ofKind := range tables {
		for _, table := range ofKind {
			for code, r := range table {
				if r.kind == 0 {
					r.kind = k
				}
				merged[code] = &r
			}
		}
	}
	return merged
}

// applyRule reads the longest operator that has a rule.
func (p *parser) applyRule() *node {
	for size := min(longestOperator, len(p.rest)); ; size-- {
		require(size > 0)
		if r := rules[p.rest[:size]]; r != nil {
			p.take(size)
			if r.parse != nil {
				return r.parse(p).with(r.flags)
			}
			return p.build(r.kind, r.operands, r.text).with(r.flags)
		}
	}
}

// build pops operands and returns the phrase that they make.
func (p *parser) build(k kind, operands, text string) *node {
	var room [5]*node
	var inherited flags
	children := room[:len(operands)]
	for i := len(operands) - 1; i >= 0; i-- {
		children[i] = p.popOperand(operands[i])
		if operands[i] == 'g' {
			inherited |= children[i].flags & generated
		}
	}
	return p.phrase(k, text, children...).with(inherited)
}

func (p *parser) popOperand(letter byte) *node {
	switch letter {
	case '#':
		return p.numeral(p.index())
	case '+':
		return p.numeral(p.index() + 1)
	case 'g': // a global, or anything else that one can be about
		return p.pop(anySymbol | anyType | kindOpaqueResult | kindIdentifier)
	case 'e':
		return p.pop(kindEntity | anyNominal)
	case 'x':
		return p.popContext()
	case 'm':
		return p.popModule()
	case 'i':
		return p.pop(kindIdentifier)
	case 'n':
		return p.pop(anyName)
	case 't':
		return p.popType()
	case 'T': // a type that an operator follows
		return p.grouped(p.popType())
	case 'l':
		return p.popList(", ", (*parser).popType)
	case 'p':
		return p.popProtocol()
	case 'P':
		return p.popList(" & ", (*parser).popProtocol)
	case 's':
		return p.popIf(kindSignature)
	case 'a':
		return p.popAssociatedName()
	case 'A':
		return p.popAssociatedPath()
	case 'c':
		return p.popConformance()
	case 'd':
		return p.pop(kindConformance)
	case 'D':
		return p.popList(", ", func(p *parser) *node { return p.pop(kindConformance) })
	}
	panic("swift: a rule has the unknown operand " + string(letter))
}
