package swift

// thunkRules are for the functions that stand in for another, or are cut out of one.
var thunkRules = map[string]rule{
	"TA":  {parse: (*parser).partialApply, flags: generated},
	"Ta":  {parse: (*parser).partialApply, flags: generated},
	"To":  helper("g", "@objc %0"),
	"TO":  helper("g", "@nonobjc %0"),
	"TD":  helper("g", "dynamic %0"),
	"Td":  helper("g", "super %0"),
	"Tc":  helper("g", "curry thunk of %0"),
	"Tj":  helper("g", "dispatch thunk of %0"),
	"TTI": helper("g", "identity thunk of %0"),
	"TV":  helper("ee", "vtable thunk for %1 dispatching to %0"),
	"TwS": helper("g", "#_hasSymbol query for %0"),
	"Twd": helper("g", "default override of %0"),
	"TwB": {operands: "g", text: "back deployment fallback for %0"},
	"Tu":  {operands: "g", text: "async function pointer to %0"},
	"Twc": {operands: "g", text: "coro function pointer to %0"},
	"TC":  {operands: "t", text: "coroutine continuation prototype for %0"},

	// These go by the name of the function itself.
	"Tm":  {operands: "g", text: "%0"},  // merged with others like it
	"TQ":  {operands: "g#", text: "%0"}, // the part after an await
	"TY":  {operands: "g#", text: "%0"}, // the part after a suspension
	"TI":  {operands: "g", text: "%0"},  // the body of a replaceable function
	"TX":  {operands: "g", text: "%0"},  // its pointer
	"Tx":  {operands: "g", text: "%0"},  // its key
	"TE":  helper("g", "%0"),            // a distributed thunk
	"TF":  helper("g", "%0"),            // a distributed accessor
	"Twb": helper("g", "%0"),            // a back deployment thunk

	"TR": helper("tts", "thunk for %0"),
	"Tr": helper("tts", "thunk for %0"),
	"Ty": {parse: (*parser).thunkWithSelf, flags: generated},
	"TU": helper("gt", "%0 with global actor constraint %1"),
	"Tz": completionHandler("%0"),
	"TZ": completionHandler("checked %0"),

	"TK":   keyPathAccessor("key path getter for %0 : %1%2%3"),
	"Tk":   keyPathAccessor("key path setter for %0 : %1%2%3"),
	"Tkmu": keyPathAccessor("key path unapplied method %0 : %1%2%3"),
	"TkMA": keyPathAccessor("key path applied method %0 : %1%2%3"),
	"TH":   keyPathOperator("key path index equality operator for %0(%1)"),
	"Th":   keyPathOperator("key path index hash operator for %0(%1)"),

	"Tv": {parse: (*parser).outlinedVariable},
	"Te": {parse: (*parser).outlinedBridgedCall, flags: generated},
}

func (p *parser) partialApply() *node {
	if len(p.stack) == 0 {
		return p.word(kindGlobal, "partial apply") // of a function that is not known until run time
	}
	return p.build(kindGlobal, "g", "partial apply for %0")
}

func (p *parser) thunkWithSelf() *node {
	if p.top().is(kindSignature) {
		return p.build(kindGlobal, "ttts", "reabstraction thunk %3 from %0 to %1 self %2")
	}
	return p.build(kindGlobal, "ttt", "reabstraction thunk from %0 to %1 self %2")
}

// errorFlags say, by INDEX, how an Objective-C completion handler is told of failure.
var errorFlags = [...]string{"", " nonzero on error", " zero on error"}

func completionHandler(text string) rule {
	return rule{flags: generated, parse: func(p *parser) *node {
		flag := p.index()
		require(flag < len(errorFlags))
		block := p.build(kindPart, "tts", "@objc completion handler block implementation for %2%0 with result type %1")
		return p.phrase(kindGlobal, text, p.phrase(kindPart, "%0%1", block, p.word(kindPart, errorFlags[flag])))
	}}
}

func keyPathAccessor(text string) rule {
	return rule{flags: generated, parse: func(p *parser) *node {
		var serialized *node
		if p.accept('q') {
			serialized = p.word(kindPart, ", serialized")
		}
		types := p.popKeyPathTypes("")
		signature := p.popIf(kindSignature)
		return p.phrase(kindGlobal, text, p.pop(kindEntity), signature, types, serialized)
	}}
}

func keyPathOperator(text string) rule {
	return rule{flags: generated, parse: func(p *parser) *node {
		p.accept('q')
		return p.phrase(kindGlobal, text, p.popIf(kindSignature), p.popKeyPathTypes(", "))
	}}
}

func (p *parser) popKeyPathTypes(between string) *node {
	require(p.top().is(anyType))
	return p.list(between, p.popRun(anyType))
}

func (p *parser) outlinedVariable() *node {
	n := p.build(kindGlobal, "g#", "outlined variable #%1 of %0")
	if p.accept('r') {
		n.text = "outlined read-only object #%1 of %0"
	}
	return n
}

func (p *parser) outlinedBridgedCall() *node {
	whole := p.rest
	require(p.acceptAny("amop"))
	pattern := p.word(kindPart, whole[:1+len(p.acceptRun("bgn"))])
	require(p.accept('_'))
	return p.phrase(kindGlobal, "outlined bridged method (%0) of %1", pattern, p.popOperand('g'))
}
