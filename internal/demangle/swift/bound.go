package swift

// boundGeneric pops a type and its generic arguments: one list for each context
// that it is nested in, outermost first, with "_" between them.
func (p *parser) boundGeneric() *node {
	p.popRun(kindRetroactive)
	lists := p.popRun(anyType | kindSeparator)
	p.pop(kindEmptyList)
	return p.remember(p.bind(p.pop(anyNominal), lists))
}

// bind gives the last of lists to n, and those before it to n's contexts.
func (a *arena) bind(n *node, lists []*node) *node {
	require(n.is(anyContext) && len(n.children) > 0)
	if n.has(ungeneric) {
		return a.replace(n, contextChild, a.bind(n.children[contextChild], lists))
	}
	first := len(lists)
	for first > 0 && !lists[first-1].is(kindSeparator) {
		first--
	}
	if first > 0 {
		n = a.replace(n, contextChild, a.bind(n.children[contextChild], lists[:first-1]))
	}
	switch arguments := lists[first:]; {
	case len(arguments) == 0:
		return n
	case n.is(anyNominal):
		return a.applyArguments(n, arguments)
	default:
		return a.bindFunction(n, arguments)
	}
}

func (a *arena) applyArguments(t *node, arguments []*node) *node {
	if t.is(kindProtocol) {
		return a.phrase(kindOtherType, "%0 as %1", a.list("", arguments), t)
	}
	if context := t.children[contextChild]; context.is(kindModule) && context.text == swiftModule.text {
		switch name := t.children[nameChild].text; {
		case name == "Optional" && len(arguments) == 1:
			return a.optional(arguments[0])
		case name == "Array" && len(arguments) == 1:
			return a.phrase(kindOtherType, "[%0]", arguments...)
		case name == "Dictionary" && len(arguments) == 2:
			return a.phrase(kindOtherType, "[%0 : %1]", arguments...)
		}
	}
	return a.phrase(kindOtherType, "%0<%1>", t, a.list(", ", arguments))
}

// bindFunction shows arguments in place of the generic parameters of a function that holds a local type.
func (a *arena) bindFunction(function *node, arguments []*node) *node {
	require(function.layout == asDeclaration && function.children[callChild] != nil)
	call := function.children[callChild]
	if call.is(kindPolymorphic) {
		call = call.children[0]
	}
	return a.replace(function, callChild, a.phrase(kindPart, "<%0>%1", a.list(", ", arguments), call))
}
