package swift

var typeRules = map[string]rule{
	"z":  qualifier("inout"),
	"h":  qualifier("__shared"),
	"n":  qualifier("__owned"),
	"Yi": qualifier("isolated"),
	"Yk": qualifier("@noDerivative"),
	"Yt": qualifier("_const"),
	"Yg": qualifier("@const"),
	"Yu": qualifier("sending"),
	"Xo": qualifier("unowned"),
	"Xu": qualifier("unowned(unsafe)"),
	"Xw": qualifier("weak"),
	"Xb": qualifier("@box"),

	"XD": {operands: "t", text: "Self"},
	"Xe": {text: "<ERROR TYPE>"},
	"$":  {operands: "#", text: "%0"}, // an integer as a generic argument
	"$n": {operands: "#", text: "-%0"},

	"XSq": {operands: "T", text: "%0?"},
	"XSa": {operands: "t", text: "[%0]"},
	"XSD": {operands: "tt", text: "[%0 : %1]"},
	"XSA": {operands: "tt", text: "[%0 of %1]"},
	"XSp": {operands: "t", text: "(%0)"},

	"m":  {parse: func(p *parser) *node { return p.metatype("") }},
	"XM": {parse: func(p *parser) *node { return p.metatype(p.code(representations)) }},
	"Xp": {operands: "t", text: "%0.Type", kind: kindExistential},
	"Xm": {parse: func(p *parser) *node {
		return p.phrase(kindExistential, "%0%1.Type", p.word(kindPart, p.code(representations)), p.popType())
	}},

	"p":  {parse: func(p *parser) *node { return p.composition(p.popOperand('P')) }},
	"Xl": {parse: (*parser).anyObjectComposition},
	"Xc": {operands: "Pt", text: "%1 & %0", kind: kindExistential, flags: compound},
	"XP": {parse: (*parser).constrainedExistential, flags: compound},

	"Xx": {parse: (*parser).box},
	"XX": {parse: (*parser).genericBox},

	"Qp":  {operands: "tt", text: "repeat %0", flags: compound},
	"Qe":  {operands: "t#", text: "/* level: %1 */ each %0", flags: compound},
	"QP":  {operands: "l", text: "Pack{%0}"},
	"QSd": {operands: "l", text: "@direct Pack{%0}"},
	"QSi": {operands: "l", text: "@indirect Pack{%0}"},
}

func qualifier(word string) rule { return rule{operands: "t", text: word + " %0", flags: compound} }

func builtinRules() map[string]rule {
	table := map[string]rule{
		"Bi": {parse: func(p *parser) *node { return p.sizedBuiltin("Int%0", nil) }},
		"Bf": {parse: func(p *parser) *node { return p.sizedBuiltin("FPIEEE%0", nil) }},
		"Bv": {parse: func(p *parser) *node {
			element := p.popType()
			require(element.text == builtinText)
			return p.sizedBuiltin("Vec%0x%1", element.children[0])
		}},
		"BV": {operands: "tt", text: "Builtin.FixedArray<%0, %1>"},
	}
	for code, name := range map[string]string{
		"BA": "ImplicitActor", "BB": "UnsafeValueBuffer", "Bb": "BridgeObject", "Bc": "RawUnsafeContinuation",
		"BD": "DefaultActorStorage", "Bd": "NonDefaultDistributedActorStorage", "Be": "Executor", "BI": "IntLiteral",
		"Bj": "Job", "BO": "UnknownObject", "Bo": "NativeObject", "BP": "PackIndex", "Bp": "RawPointer",
		"BT": "TheTupleType", "Bt": "SILToken", "Bw": "Word",
	} {
		table[code] = rule{parse: func(p *parser) *node { return p.phrase(kindOtherType, builtinText, p.word(kindPart, name)) }}
	}
	return table
}

const builtinText = "Builtin.%0"

func (p *parser) sizedBuiltin(text string, element *node) *node {
	size := p.natural()
	require(size > 0 && p.accept('_'))
	return p.phrase(kindOtherType, builtinText, p.phrase(kindPart, text, p.numeral(size), element))
}

// grouped returns t, in parentheses if it needs them before an operator.
func (a *arena) grouped(t *node) *node {
	if t.has(compound) {
		return a.phrase(kindOtherType, "(%0)", t)
	}
	return t
}

func (a *arena) optional(t *node) *node { return a.phrase(kindOtherType, "%0?", a.grouped(t)) }

func (p *parser) tuple() *node { return p.tupleOf(p.popList(", ", (*parser).popTupleElement)) }

func (a *arena) tupleOf(elements *node) *node { return a.phrase(kindTuple, "(%0)", elements) }

func (p *parser) popTupleElement() *node {
	repeats := p.popIf(kindVariadic) != nil
	label := p.popIf(kindIdentifier)
	t := p.popType()
	if repeats {
		t = p.phrase(kindOtherType, "%0...", t)
	}
	if label != nil {
		return p.phrase(kindLabelled, "%0: %1", label, t)
	}
	return t
}

var representations = map[byte]string{'t': "@thin ", 'T': "@thick ", 'o': "@objc_metatype "}

func (p *parser) metatype(representation string) *node {
	t, text := p.popType(), "%0%1.Type"
	if t.is(kindExistential) {
		text = "%0%1.Protocol"
	}
	return p.phrase(kindOtherType, text, p.word(kindPart, representation), p.grouped(t))
}

func (a *arena) composition(protocols *node) *node {
	switch len(protocols.children) {
	case 0:
		return a.word(kindExistential, "Any")
	case 1:
		return a.phrase(kindExistential, "%0", protocols)
	}
	return a.phrase(kindExistential, "%0", protocols).with(compound)
}

func (p *parser) anyObjectComposition() *node {
	protocols := p.popOperand('P')
	if len(protocols.children) == 0 {
		return p.word(kindExistential, "Swift.AnyObject")
	}
	return p.phrase(kindExistential, "%0 & Swift.AnyObject", protocols).with(compound)
}

func (p *parser) constrainedExistential() *node {
	requirements := p.popList(", ", func(p *parser) *node { return p.pop(kindRequirement) })
	return p.phrase(kindOtherType, "any %0<%1>", p.popType(), requirements)
}

// box makes the type of the storage of captured variables.
func (p *parser) box() *node {
	return p.phrase(kindOtherType, "{%0 }", p.popList(",", func(p *parser) *node {
		t := p.popType()
		if t.text == "inout %0" {
			return p.phrase(kindPart, " var %0", t.children[0])
		}
		return p.phrase(kindPart, " let %0", t)
	}))
}

func (p *parser) genericBox() *node {
	signature, arguments := p.pop(kindSignature), p.popOperand('l')
	return p.phrase(kindOtherType, "%0 %1 <%2>", signature, p.box(), arguments)
}
