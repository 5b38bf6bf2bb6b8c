package swift

// The codes of a function type as SIL has it: impl-function-type in the grammar.
var (
	// loweredAttributes come in this order, each group at most once.
	loweredAttributes = [...]map[byte]string{
		{'e': "@escaping"},
		{'A': "@isolated(any)", 'N': "@caller_isolated"},
		{'O': "@called(atMostOnce)"},
		{'d': "@differentiable", 'l': "@differentiable(_linear)", 'f': "@differentiable(_forward)", 'r': "@differentiable(reverse)"},
	}
	calleeConventions = map[byte]string{
		'y': "@callee_unowned", 'g': "@callee_guaranteed", 'x': "@callee_owned", 't': "@convention(thin)",
	}
	clangRepresentations = map[string]string{"zB": "block", "zC": "c"}
	// loweredEffects follow the callee's convention, likewise.
	loweredEffects = [...]map[byte]string{
		{
			'B': "@convention(block)", 'C': "@convention(c)", 'M': "@convention(method)", 'K': "@convention(closure)",
			'J': "@convention(objc_method)", 'O': "@convention(objc_method)", 'W': "@convention(witness_method)",
		},
		{'A': "@yield_once", 'I': "@yield_once_2", 'G': "@yield_many"},
		{'h': "@Sendable"},
		{'H': "@async"},
	}
	parameterConventions = map[byte]string{
		'i': "@in", 'c': "@in_constant", 'l': "@inout", 'b': "@inout_aliasable", 'n': "@in_guaranteed", 'X': "@in_cxx",
		'x': "@owned", 'y': "@unowned", 'g': "@guaranteed", 'e': "@deallocating",
		'v': "@pack_owned", 'p': "@pack_guaranteed", 'm': "@pack_inout",
	}
	resultConventions = map[byte]string{
		'r': "@out", 'o': "@owned", 'd': "@unowned", 'u': "@unowned_inner_pointer", 'a': "@autoreleased",
		'k': "@pack_out", 'l': "@guaranteed_address", 'g': "@guaranteed", 'm': "@inout",
	}
)

// loweredFunctionType reads what follows "I". The conventions of the parameters
// and results come here, and their types are on the stack.
func (p *parser) loweredFunctionType() *node {
	var pattern, patternArguments, arguments *node
	if p.accept('s') {
		patternArguments = p.popSubstitutedTypes()
		pattern = p.phrase(kindPart, "@substituted %0 ", p.pop(kindSignature))
	}
	if p.accept('I') {
		arguments = p.popSubstitutedTypes()
	}
	signature := p.popIf(kindSignature)
	if signature != nil {
		p.accept('P') // pseudogeneric
		signature = p.phrase(kindPart, "%0 ", signature)
	}
	attributes := p.loweredAttributes()
	text := "%0 %1%2(%3) -> (%4)%5%6"
	if p.accept('T') {
		text = "%0 %1%2(%3) -> sending (%4)%5%6"
	}

	// The conventions wait on the stack, above their types.
	first := len(p.stack)
	p.pushConventions(parameterConventions)
	parameters := len(p.stack) - first
	p.pushConventions(resultConventions)
	for p.accept('Y') {
		p.push(p.word(kindPart, "@yields "+p.code(parameterConventions)))
	}
	if p.accept('z') {
		p.push(p.word(kindPart, "@error "+p.code(resultConventions)))
	}
	require(p.accept('_'))
	values := p.popN(len(p.stack)-first, kindPart)
	for i, t := range p.popN(len(values), anyType) {
		values[i] = p.phrase(kindPart, "%0 %1", values[i], t)
	}
	return p.phrase(kindOtherType, text, attributes, signature, pattern,
		p.list(", ", values[:parameters]), p.list(", ", values[parameters:]), patternArguments, arguments).with(compound)
}

func (p *parser) popSubstitutedTypes() *node {
	p.popRun(kindRetroactive)
	types := p.list("", p.popRun(anyType)) // Apple's tools put nothing between them
	p.pop(kindEmptyList)
	return p.phrase(kindPart, " for <%0>", types)
}

func (p *parser) loweredAttributes() *node {
	first := len(p.stack)
	p.pushCodes(loweredAttributes[:])
	p.push(p.word(kindPart, p.code(calleeConventions)))
	if name, ok := clangRepresentations[p.rest[:min(2, len(p.rest))]]; ok {
		p.take(2)
		p.push(p.word(kindPart, p.clangConvention(name)))
	}
	p.pushCodes(loweredEffects[:])
	return p.list(" ", p.popN(len(p.stack)-first, kindPart))
}

func (p *parser) pushCodes(groups []map[byte]string) {
	for _, group := range groups {
		if text, ok := p.acceptCode(group); ok {
			p.push(p.word(kindPart, text))
		}
	}
}

func (p *parser) pushConventions(conventions map[byte]string) {
	for {
		text, ok := p.acceptCode(conventions)
		if !ok {
			return
		}
		p.push(p.word(kindPart, text+p.valueQualifiers()))
	}
}

func (p *parser) valueQualifiers() string {
	var text string
	if p.accept('w') {
		text = " @noDerivative"
	}
	// Apple's tools show no qualifier on a parameter that has several of these.
	switch codes := p.acceptRun("TIL"); codes {
	case "":
		return text
	case "T":
		return text + " sending"
	case "I":
		return text + " isolated"
	case "L":
		return text + " sil_implicit_leading_param"
	default:
		require(codes == "TI" || codes == "TL" || codes == "IL" || codes == "TIL")
		return ""
	}
}
