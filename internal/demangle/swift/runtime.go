package swift

import "strings"

// The Objective-C runtime knows Swift's classes and protocols by the mangling of
// Swift 3, which puts each operator before its operands: _TtC4Shop4Cart. This file
// reads the types of that mangling, but not the functions that local types lie in.

func (p *parser) runtimeName() *node {
	require(strings.IndexByte("CVOGP", p.peek()) >= 0)
	t := p.runtimeType(0)
	require(p.rest == "")
	return t
}

func (p *parser) runtimeType(depth int) *node {
	t := p.runtimeOperand(depth)
	require(t.is(anyType))
	return t
}

// runtimeOperand reads a type or a context.
func (p *parser) runtimeOperand(depth int) *node {
	require(depth < maxHeight)
	if isDigit(p.peek()) {
		return p.remember(p.module(p.runtimeIdentifier().text))
	}
	switch code := p.next(); code {
	case 's':
		return swiftModule
	case 'S':
		return p.runtimeSubstitution()
	case 'C', 'V', 'O':
		return p.runtimeNominal(p.runtimeOperand(depth+1), code)
	case 'E':
		require(p.runtimeOperand(depth + 1).is(kindModule))
		return p.phrase(kindExtension, "%0", p.runtimeType(depth+1)).with(ungeneric)
	case 'G':
		return p.runtimeBoundGeneric(depth + 1)
	case 'P':
		return p.composition(p.runtimeList(" & ", func() *node { return p.runtimeProtocol(depth + 1) }))
	case 'T':
		return p.tupleOf(p.runtimeList(", ", func() *node { return p.runtimeTupleElement(depth + 1) }))
	default:
		require(code == 'M')
		p.push(p.runtimeType(depth + 1))
		return p.metatype("")
	}
}

func (p *parser) runtimeIdentifier() *node {
	encoded := p.accept('X')
	text := p.take(p.natural())
	if encoded {
		text = decodePunycode(text)
	}
	require(text != "")
	return p.word(kindIdentifier, text)
}

func (p *parser) runtimeSubstitution() *node {
	switch {
	case p.acceptAny("oC"):
		return importedModule
	case strings.IndexByte("abdfiPpqRrSuVv", p.peek()) >= 0:
		return standardTypes[p.next()]
	}
	return p.recall(p.index())
}

func (p *parser) runtimeNominal(context *node, code byte) *node {
	require(context.is(anyContext))
	if p.accept('P') {
		p.runtimeIdentifier() // the file of a private type
	}
	return p.remember(p.nominalIn(context, p.runtimeIdentifier(), code))
}

func (p *parser) runtimeProtocol(depth int) *node {
	context := p.runtimeOperand(depth)
	if context.is(kindProtocol) {
		return context
	}
	return p.runtimeNominal(context, 'P')
}

func (p *parser) runtimeTupleElement(depth int) *node {
	if isDigit(p.peek()) {
		return p.phrase(kindLabelled, "%0: %1", p.runtimeIdentifier(), p.runtimeType(depth))
	}
	return p.runtimeType(depth)
}

// runtimeList reads items up to a "_".
func (p *parser) runtimeList(between string, item func() *node) *node {
	var items []*node
	for !p.accept('_') {
		items = append(items, item())
	}
	return p.list(between, items)
}

// runtimeBoundGeneric reads a type, and then a list of arguments for each type that it is nested in and for itself.
func (p *parser) runtimeBoundGeneric(depth int) *node {
	t := p.runtimeType(depth)
	require(t.is(kindNominal))
	var lists []*node
	for level := t; level.is(kindNominal); level = level.children[contextChild] {
		arguments := p.runtimeList("", func() *node { return p.runtimeType(depth) })
		lists = append(append(lists, separator), arguments.children...)
	}
	return p.bind(t, lists[1:])
}
