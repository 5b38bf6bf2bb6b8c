package swift

// specializationRules are for the optimizer's copies of a function. What was specialized is not shown.
var specializationRules = map[string]rule{
	"Tg": {parse: (*parser).genericSpecialization},
	"TG": {parse: (*parser).genericSpecialization},
	"TB": {parse: (*parser).genericSpecialization},
	"Ts": {parse: (*parser).genericSpecialization},
	"Ti": {parse: (*parser).genericSpecialization},
	"Tt": {parse: (*parser).specializationWithoutArguments},
	"Tp": {parse: (*parser).partialSpecialization},
	"TP": {parse: (*parser).partialSpecialization},
	"Tf": {parse: (*parser).signatureSpecialization},
}

func (p *parser) popSpecialized() *node {
	function := p.pop(kindEntity | kindGlobal | kindIdentifier) // an identifier is a function with a C name
	return p.make(kindGlobal, asSpecialized, "", function).with(function.flags & generated)
}

// pass reads SPEC-INFO: some flags, and the number of the optimizer's pass.
// Compilers before Swift 6.3 also have the flag "m".
func (p *parser) pass() {
	p.acceptRun("amqr")
	require(p.acceptAny(digits))
}

func (p *parser) genericSpecialization() *node {
	p.pass()
	p.popOperand('l')
	return p.popSpecialized()
}

func (p *parser) specializationWithoutArguments() *node {
	p.acceptRun("t" + digits) // which arguments were dropped
	require(p.acceptAny("gGB"))
	return p.genericSpecialization()
}

func (p *parser) partialSpecialization() *node {
	p.pass()
	p.popType()
	return p.popSpecialized()
}

// signatureSpecialization reads how each argument was changed, and then the result.
func (p *parser) signatureSpecialization() *node {
	p.pass()
	var operands []kind
	for !p.accept('_') {
		operands = p.argumentChange(operands)
	}
	operands = p.argumentChange(operands)
	for i := len(operands) - 1; i >= 0; i-- {
		if operands[i] == capturedTypes {
			p.popRun(anyType)
		} else {
			p.pop(operands[i])
		}
	}
	return p.popSpecialized()
}

// capturedTypes stands, among operands, for any number of types.
const capturedTypes kind = 0

// argumentChange reads ARG-SPEC-KIND, and appends the operands that it takes.
func (p *parser) argumentChange(operands []kind) []kind {
	switch {
	case p.acceptAny("cE"): // a closure
		return append(operands, kindIdentifier, capturedTypes)
	case p.accept('C'): // the same closure as another argument
		p.natural()
	case p.accept('p'):
		return p.propagatedConstant(operands)
	case p.acceptAny("edgo"):
		p.acceptRun("DGOX")
	default:
		require(p.acceptAny("nxisr"))
	}
	return operands
}

// propagatedConstant reads CONST-PROP.
func (p *parser) propagatedConstant(operands []kind) []kind {
	for inStruct := false; ; inStruct = true {
		switch {
		case p.accept('S'):
			operands = append(operands, anyType)
			continue
		case p.acceptPair("id", "-"+digits):
			p.acceptRun(digits)
		case p.acceptAny("fg"), p.acceptPair("s", "bwc"): // a function, a global or a string
			operands = append(operands, kindIdentifier)
		case p.accept('k'):
			operands = append(operands, kindIdentifier, anyType, anyType)
		default:
			require(inStruct)
			return operands
		}
		if !inStruct {
			return operands
		}
	}
}
