package swift

var macroRules = map[string]rule{
	"fMa": attachedMacro("accessor"),
	"fMb": attachedMacro("body"),
	"fMc": attachedMacro("conformance"),
	"fMe": attachedMacro("extension"),
	"fMm": attachedMacro("member"),
	"fMp": attachedMacro("peer"),
	"fMq": attachedMacro("preamble"),
	"fMr": attachedMacro("memberAttribute"),
	"fMf": expansion("i+", "freestanding macro expansion #%1 of %0"),
	"fMu": expansion("i+", "unique name #%1 of %0"),
	"fMX": {parse: func(p *parser) *node {
		line, column := p.numeral(p.index()), p.numeral(p.index())
		return p.phrase(kindEntity, "%0 line %1 column %2", p.build(kindPart, "ii", "module %0 file %1"), line, column)
	}},
}

func attachedMacro(role string) rule {
	return expansion("ni+", role+" macro @%1 expansion #%2 of %0")
}

func expansion(operands, text string) rule {
	return rule{parse: func(p *parser) *node {
		name := p.build(kindPart, operands, text).with(local)
		p.popIf(kindFile)
		return p.declaration(kindEntity, p.popContext(), name, nil)
	}}
}
