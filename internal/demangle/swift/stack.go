package swift

// The slices that these methods return are views of the stack: valid until the next push.

func (p *parser) push(n *node) {
	require(len(p.stack) < maxItems)
	p.stack = append(p.stack, n)
}

// top returns the last operand, or nil.
func (p *parser) top() *node {
	if len(p.stack) == 0 {
		return nil
	}
	return p.stack[len(p.stack)-1]
}

// popIf pops the last operand if it is of one of the kinds, and else returns nil.
func (p *parser) popIf(kinds kind) *node {
	n := p.top()
	if !n.is(kinds) {
		return nil
	}
	p.stack = p.stack[:len(p.stack)-1]
	return n
}

func (p *parser) pop(kinds kind) *node {
	n := p.popIf(kinds)
	require(n != nil)
	return n
}

// popN pops count operands, and returns them in the order that they were written.
func (p *parser) popN(count int, kinds kind) []*node {
	all := p.stack
	for range count {
		p.pop(kinds)
	}
	return all[len(p.stack):]
}

// popRun pops operands while they are of the kinds, and returns them in the order that they were written.
func (p *parser) popRun(kinds kind) []*node {
	all := p.stack
	for p.top().is(kinds) {
		p.pop(kinds)
	}
	return all[len(p.stack):]
}

// popList pops the grammar's usual list, which is "y" or has "_" after its first item.
func (p *parser) popList(between string, popItem func(*parser) *node) *node {
	// Each item takes at least one operand, so it can be kept in the room that those left.
	all := p.stack
	first := len(all)
	for done := p.popIf(kindEmptyList) != nil; !done; {
		done = p.popIf(kindSeparator) != nil
		item := popItem(p)
		first--
		all[first] = item
	}
	return p.list(between, all[first:])
}

func (p *parser) popType() *node { return p.pop(anyType) }

func (p *parser) popModule() *node {
	if name := p.popIf(kindIdentifier); name != nil {
		return p.module(name.text)
	}
	return p.pop(kindModule)
}

func (p *parser) popContext() *node {
	if p.top().is(kindIdentifier) {
		return p.popModule()
	}
	return p.pop(anyContext)
}

// popProtocol pops a protocol, which may be written without its "P" where nothing else could stand.
func (p *parser) popProtocol() *node {
	if protocol := p.popIf(kindProtocol); protocol != nil {
		return protocol
	}
	name := p.pop(anyName)
	return p.declaration(kindProtocol, p.popContext(), name, nil)
}
