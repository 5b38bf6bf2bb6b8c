package swift

// metadataRules are for the records that describe types, and the code that makes them.
var metadataRules = map[string]rule{
	"D":  {parse: (*parser).debuggerType},
	"N":  {operands: "t", text: "type metadata for %0"},
	"Ma": {operands: "t", text: "type metadata accessor for %0", flags: generated},
	"Mb": {operands: "t", text: "canonical specialized generic type metadata accessor for %0", flags: generated},
	"Mi": {operands: "t", text: "type metadata instantiation function for %0", flags: generated},
	"Mr": {operands: "t", text: "type metadata completion function for %0", flags: generated},
	"Mu": {operands: "t", text: "method lookup function for %0", flags: generated},
	"MU": {operands: "t", text: "ObjC metadata update function for %0", flags: generated},
	"Mf": {operands: "t", text: "full type metadata for %0"},
	"MP": {operands: "t", text: "generic type metadata pattern for %0"},
	"MD": {operands: "t", text: "demangling cache variable for type metadata for %0"},
	"MI": {operands: "t", text: "type metadata instantiation cache for %0"},
	"ML": {operands: "t", text: "lazy cache variable for type metadata for %0"},
	"Ml": {operands: "t", text: "type metadata singleton initialization cache for %0"},
	"Mm": {operands: "t", text: "metaclass for %0"},
	"MM": {operands: "t", text: "specialized generic metaclass for %0"},
	"MN": {operands: "t", text: "noncanonical specialized generic type metadata for %0"},
	"Mz": {operands: "t", text: "flag for loading of canonical specialized generic type metadata for %0"},
	"Mo": {operands: "t", text: "class metadata base offset for %0"},
	"Ms": {operands: "t", text: "ObjC resilient class stub for %0"},
	"Mt": {operands: "t", text: "full ObjC resilient class stub for %0"},
	"MJ": {operands: "g", text: "cache variable for noncanonical specialized generic type metadata for %0"},
	"MK": {operands: "g", text: "metadata instantiation cache for %0"},
	"Mq": {operands: "g", text: "uniquable %0"},

	"Mn":  {operands: "t", text: "nominal type descriptor for %0"},
	"Mp":  {operands: "p", text: "protocol descriptor for %0"},
	"Mc":  {operands: "c", text: "protocol conformance descriptor for %0"},
	"MS":  {operands: "p", text: "protocol self-conformance descriptor for %0"},
	"MV":  {operands: "e", text: "property descriptor for %0"},
	"MXM": {operands: "m", text: "module descriptor %0"},
	"MXE": {operands: "x", text: "extension descriptor %0"},
	"MXX": {operands: "x", text: "anonymous descriptor %0"},
	"MXY": {operands: "xi", text: "anonymous descriptor %0"},
	"MXA": {operands: "tA", text: "generic parameter reference for %0.%1"},
	"Tq":  {operands: "g", text: "method descriptor for %0"},
	"TL":  {operands: "p", text: "protocol requirements base descriptor for %0"},
	"Tl":  {operands: "a", text: "associated type descriptor for %0"},
	"Tb":  {operands: "tp", text: "base conformance descriptor for %0: %1"},
	"Tn":  associatedConformance(0, "associated conformance descriptor for %0.%1: %2"),

	"MQ": {operands: "g", text: "opaque type descriptor for %0"},
	"Mg": {operands: "g", text: "opaque type descriptor accessor for %0", flags: generated},
	"Mh": {operands: "g", text: "opaque type descriptor accessor impl for %0", flags: generated},
	"Mj": {operands: "g", text: "opaque type descriptor accessor key for %0"},
	"Mk": {operands: "g", text: "opaque type descriptor accessor var for %0"},

	"MA": {operands: "c", text: "reflection metadata associated type descriptor %0"},
	"MB": {operands: "t", text: "reflection metadata builtin descriptor %0"},
	"MC": {operands: "t", text: "reflection metadata superclass descriptor %0"},
	"MF": {operands: "t", text: "reflection metadata field descriptor %0"},

	"Hc": {operands: "c", text: "protocol conformance descriptor runtime record for %0"},
	"Hn": {operands: "t", text: "nominal type descriptor runtime record for %0"},
	"Ho": {operands: "g", text: "opaque type descriptor runtime record for %0"},
	"Hr": {operands: "p", text: "protocol descriptor runtime record for %0"},
	"HF": {operands: "g", text: "%0"}, // the record of a function that is found by name

	"Wvd": {operands: "e", text: "direct field offset for %0"},
	"Wvi": {operands: "e", text: "indirect field offset for %0"},
	"WC":  {operands: "e", text: "enum case for %0"},
	"WZ":  oneTimeInitialization("one-time initialization function for %0"),
	"Wz":  oneTimeInitialization("one-time initialization token for %0"),
}

func (p *parser) debuggerType() *node {
	t := p.popType()
	if len(p.stack) > 0 {
		t = p.popLabels(t)
		require(t != nil)
	}
	return p.phrase(kindGlobal, "%0", t)
}

// associatedConformance is the rule for a protocol's demand that one of its associated types, or Self, conform to another.
func associatedConformance(f flags, text string) rule {
	return rule{flags: f, parse: func(p *parser) *node {
		protocol := p.popProtocol()
		subject := p.popIf(kindOtherType)
		if subject == nil {
			subject = p.popAssociatedPath()
		}
		return p.phrase(kindGlobal, text, p.popType(), subject, protocol)
	}}
}

func oneTimeInitialization(text string) rule {
	return rule{parse: func(p *parser) *node {
		p.pop(kindSeparator)
		variables := p.pop(anyName)
		if p.top().is(kindSeparator) {
			for p.popIf(kindSeparator) != nil {
				variables = p.phrase(kindPart, "%0, %1", p.pop(anyName), variables)
			}
			variables = p.phrase(kindPart, "(%0)", variables)
		}
		p.popContext()
		return p.phrase(kindGlobal, text, variables)
	}}
}
