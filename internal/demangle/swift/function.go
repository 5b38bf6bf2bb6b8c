package swift

// The children of a function type. The simplified form shows no result.
const (
	attributesChild = iota
	parametersChild
)

var functionRules = map[string]rule{
	"Ya":  {kind: kindAsync},
	"Yb":  {kind: kindSendable, text: "@Sendable "},
	"K":   {kind: kindThrows},
	"YK":  {kind: kindThrows, operands: "t"},
	"Yjd": {kind: kindDifferentiable, text: "@differentiable "},
	"Yjf": {kind: kindDifferentiable, text: "@differentiable(_forward) "},
	"Yjl": {kind: kindDifferentiable, text: "@differentiable(_linear) "},
	"Yjr": {kind: kindDifferentiable, text: "@differentiable(reverse) "},
	"Yc":  {kind: kindIsolation, operands: "t", text: "@%0 "},
	"YA":  {kind: kindIsolation, text: "@isolated(any) "},
	"YC":  {kind: kindIsolation, text: "nonisolated(nonsending) "},
	"YT":  {kind: kindSendingResult},

	"XE":  convention(""), // does not escape
	"XU":  convention(""), // uncurried
	"XA":  convention("@autoclosure "),
	"XK":  convention("@autoclosure "),
	"Xf":  convention("@convention(thin) "),
	"XB":  convention("@convention(block) "),
	"XL":  convention("@escaping @convention(block) "),
	"XC":  convention("@convention(c) "),
	"XO":  convention("@called(atMostOnce) "),
	"XzB": {parse: func(p *parser) *node { return p.functionType(p.clangConvention("block") + " ") }},
	"XzC": {parse: func(p *parser) *node { return p.functionType(p.clangConvention("c") + " ") }},
}

func convention(text string) rule {
	return rule{parse: func(p *parser) *node { return p.functionType(text) }}
}

// clangConvention reads the C type that goes with a convention.
func (p *parser) clangConvention(name string) string {
	return "@convention(" + name + `, mangledCType: "` + p.take(p.natural()) + `")`
}

// functionType pops a result, parameters and attributes.
func (p *parser) functionType(convention string) *node {
	var attributes *node
	for k := kindSendingResult; k >= kindAsync; k >>= 1 {
		if attribute := p.popIf(k); attribute != nil {
			attributes = p.phrase(kindPart, "%0%1", attributes, attribute)
		}
	}
	parameters := p.pop(anyType | kindEmptyList)
	p.pop(anyType | kindEmptyList)
	if convention == "" {
		return p.make(kindFunction, asLabels, "", attributes, parameters).with(compound)
	}
	return p.make(kindFunction, asLabels, convention, attributes, parameters).with(compound | foreign)
}

// parameterList returns the parameters of a function type one by one.
func parameterList(function *node) []*node {
	switch parameters := function.children[parametersChild]; {
	case parameters.is(kindEmptyList):
		return nil
	case parameters.is(kindTuple):
		return parameters.children[0].children
	}
	return function.children[parametersChild:]
}

// popLabels pops the argument labels of a declaration of type t, and returns t
// with those labels. It returns nil if t cannot be called.
func (p *parser) popLabels(t *node) *node {
	if t.is(kindPolymorphic) {
		if call := p.popLabels(t.children[0]); call != nil {
			return p.replace(t, 0, call)
		}
		return nil
	}
	unlabelled := p.labelsInTypes || p.popIf(kindEmptyList) != nil
	switch {
	case !t.is(kindFunction):
		return nil
	case unlabelled || t.has(foreign):
		return t
	}
	labels := p.popN(len(parameterList(t)), kindIdentifier|kindSeparator)
	if !t.children[parametersChild].is(kindTuple) {
		return t
	}
	return p.replace(t, parametersChild, p.tupleOf(p.list("", labels)))
}
