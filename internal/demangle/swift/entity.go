package swift

// The children of a declaration.
const (
	contextChild = iota
	nameChild
	callChild // the generic parameters and argument labels, if it is called
)

var entityRules = map[string]rule{
	"Z":  {operands: "e", text: "static %0", flags: ungeneric},
	"E":  {operands: "ems", text: "%0%2", kind: kindExtension, flags: ungeneric},
	"XZ": {operands: "xil", text: "", kind: kindExtension}, // a context that the runtime does not know
	"XY": {parse: func(p *parser) *node { return p.nominal('Y') }},

	"fC": {parse: func(p *parser) *node { return p.initializer(true) }},
	"fc": {parse: func(p *parser) *node { return p.initializer(false) }},
	"fd": member("deinit", "deinit"),
	"fD": member("deinit", "__deallocating_deinit"),
	"fZ": member("deinit", "__isolated_deallocating_deinit"),
	"fe": member("__ivar_initializer", "__ivar_initializer"),
	"fE": member("__ivar_destroyer", "__ivar_destroyer"),

	"fU": inner("t+", "closure #%1", " in "),
	"fu": inner("t+", "implicit closure #%1", " in "),
	"fA": inner("#", "default argument %0", " of "),
	"fi": inner("", "variable initialization expression", " of "),
	"fP": inner("", "property wrapper backing initializer", " of "),
	"fW": inner("", "property wrapper init from projected value", " of "),
	"fF": inner("", "property wrapped field init accessor", " of "),

	"fm": {parse: (*parser).macro},
	"fp": {parse: func(p *parser) *node { // a generic parameter
		name := p.build(kindPart, "nt", "%0")
		return p.declaration(kindEntity, p.popContext(), name, nil)
	}},
}

func (a *arena) module(name string) *node { return a.make(kindModule, asNothing, name) }

func (a *arena) declaration(k kind, context, name, call *node) *node {
	if call != nil && (name.has(local) || call.has(foreign)) {
		call = a.phrase(kindPart, " %0", call)
	}
	return a.make(k, asDeclaration, " in ", context, name, call).with(name.flags & local)
}

// nominal makes the type that code stands for out of the last name and its context.
func (p *parser) nominal(code byte) *node {
	name := p.pop(anyName)
	return p.remember(p.nominalIn(p.popContext(), name, code))
}

func (a *arena) nominalIn(context, name *node, code byte) *node {
	switch code {
	case 'P':
		return a.declaration(kindProtocol, context, name, nil)
	case 'C':
		return a.declaration(kindNominal, context, name, nil).with(class)
	}
	return a.declaration(kindNominal, context, name, nil)
}

// member is the rule for a declaration that has a fixed name and no type.
func member(name, nameInClass string) rule {
	return rule{parse: func(p *parser) *node {
		context := p.popContext()
		return p.declaration(kindEntity, context, p.memberName(context, name, nameInClass), nil)
	}}
}

func (p *parser) memberName(context *node, name, nameInClass string) *node {
	if context.has(class) {
		name = nameInClass
	}
	return p.word(kindPart, name)
}

// inner is the rule for code that is described, and then joined to the name of what holds it.
func inner(operands, text, joint string) rule {
	return rule{flags: ungeneric, parse: func(p *parser) *node {
		name := p.build(kindPart, operands, text).with(local)
		n := p.declaration(kindEntity, p.popContext(), name, nil)
		n.text = joint
		return n
	}}
}

func (p *parser) function() *node {
	signature := p.popIf(kindSignature)
	return p.callable(p.polymorphic(p.functionType(""), signature))
}

func (p *parser) macro() *node {
	signature := p.popIf(kindSignature)
	return p.callable(p.polymorphic(p.popType(), signature))
}

// callable pops the labels, name and context of a declaration of type t.
func (p *parser) callable(t *node) *node {
	call := p.popLabels(t)
	name := p.pop(anyName)
	return p.declaration(kindEntity, p.popContext(), name, call).with(typed)
}

func (p *parser) initializer(allocating bool) *node {
	private := p.popIf(kindFile) != nil
	t := p.popType()
	height := len(p.stack)
	call := p.popLabels(t)
	unlabelled := len(p.stack) == height && !p.labelsInTypes
	context := p.popContext()
	name := p.word(kindPart, "init")
	switch {
	case allocating:
		name = p.memberName(context, "init", "__allocating_init")
	case private && unlabelled:
		name = p.phrase(kindPart, "%0.init", t) // "Cart.().init()", as Apple's tools have it
	}
	return p.declaration(kindEntity, context, name, call).with(typed)
}

func (p *parser) variable() *node {
	p.popLabels(p.popType())
	return p.storage(p.pop(anyName), nil)
}

func (p *parser) subscript() *node {
	p.popIf(kindFile)
	return p.storage(p.word(kindPart, "subscript"), p.popLabels(p.popType()))
}

// storage reads which accessor of a variable or subscript is meant, or "p" for the thing itself.
func (p *parser) storage(name, call *node) *node {
	context := p.popContext()
	if p.accept('p') {
		return p.declaration(kindEntity, context, name, call).with(typed | ungeneric)
	}
	text := "%0.%1"
	if name.has(local) {
		text = "%1 of %0"
	}
	name = p.phrase(kindPart, text, name, p.word(kindPart, p.accessor())).with(name.flags & local)
	return p.declaration(kindEntity, context, name, nil).with(typed)
}

func (p *parser) accessor() string {
	switch {
	case p.accept('a'):
		return p.code(mutableAddressors)
	case p.accept('l'):
		return p.code(addressors)
	}
	return p.code(accessors)
}

var (
	accessors = map[byte]string{
		'g': "getter", 'G': "getter", 's': "setter", 'm': "materializeForSet", 'w': "willset", 'W': "didset",
		'r': "read", 'M': "modify", 'y': "read2", 'x': "modify2", 'b': "borrow", 'z': "mutate", 'i': "init",
	}
	addressors = map[byte]string{
		'u': "unsafeAddressor", 'O': "owningAddressor", 'o': "nativeOwningAddressor", 'p': "nativePinningAddressor",
	}
	mutableAddressors = map[byte]string{
		'u': "unsafeMutableAddressor", 'O': "owningMutableAddressor", 'o': "nativeOwningMutableAddressor",
		'p': "nativePinningMutableAddressor", 'P': "nativePinningMutableAddressor",
	}
)
