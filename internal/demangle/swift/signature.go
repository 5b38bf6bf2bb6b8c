package swift

// maxParameters is the most generic parameters at one depth.
const maxParameters = 128

// countedSignature reads what follows "r": how many parameters there are at each depth.
func (p *parser) countedSignature() *node {
	var room [8]int
	counts := room[:0]
	for !p.accept('l') {
		count := 0
		if !p.accept('z') {
			count = p.index() + 1
		}
		require(count <= maxParameters)
		counts = append(counts, count)
	}
	return p.signature(counts...)
}

// signature pops requirements, which are not shown, and makes a list of parameters such as <A, B><A1>.
func (p *parser) signature(counts ...int) *node {
	clauses := p.popRun(kindRequirement | kindParameterMarker)
	leading := 0
	for leading < len(clauses) && clauses[leading].is(kindParameterMarker) {
		leading++
	}
	require(leading <= maxParameters)
	markers := p.list("", clauses[:leading]).children
	for depth, count := range counts {
		for index := range count {
			p.push(p.markedParameter(depth, index, markers))
		}
		p.push(p.list(", ", p.popN(count, kindOtherType)))
	}
	return p.phrase(kindSignature, "<%0>", p.list("><", p.popN(len(counts), kindPart)))
}

// markedParameter returns a parameter with its "each" or "let". Apple's tools match
// a marker's depth with the index and its index with the depth, so we do too.
func (a *arena) markedParameter(depth, index int, markers []*node) *node {
	parameter := a.parameterType(depth, index)
	for _, marker := range markers {
		if marked := marker.children[0]; int(marked.depth) == index && int(marked.number) == depth {
			return a.phrase(kindOtherType, marker.text, parameter)
		}
	}
	return parameter
}

// polymorphic returns t under signature, if there is one.
func (a *arena) polymorphic(t, signature *node) *node {
	switch {
	case signature == nil:
		return t
	case t.is(kindPolymorphic) || t.is(kindFunction) && !t.has(foreign):
		return a.phrase(kindPolymorphic, "%1%0", t, signature)
	}
	return a.phrase(kindPolymorphic, "%1 %0", t, signature)
}
