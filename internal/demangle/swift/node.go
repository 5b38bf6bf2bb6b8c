package swift

// kind is a node's part in the grammar. Kinds are bits, so that a set of them is a kind too.
type kind uint32

const (
	kindIdentifier  kind = 1 << iota
	kindSpecialName      // an operator, or a local, private or related name
	kindFile             // tells apart private declarations that have no name
	kindModule
	kindExtension
	kindEntity
	kindOpaqueResult // the declaration behind a "some" type
	kindGlobal

	kindNominal
	kindProtocol
	kindTuple
	kindFunction
	kindPolymorphic // a type under a generic signature
	kindExistential
	kindOtherType

	kindEmptyList
	kindSeparator
	kindVariadic
	kindLabelled // an element of a tuple that has a label
	kindAsync    // this and the next five are the attributes of a function type, in their order
	kindSendable
	kindThrows
	kindDifferentiable
	kindIsolation
	kindSendingResult
	kindSignature
	kindRequirement
	kindParameterMarker
	kindConformanceRef
	kindConformance
	kindRetroactive
	kindPart // exists only inside another node

	anyName    = kindIdentifier | kindSpecialName
	anyNominal = kindNominal | kindProtocol
	anyType    = anyNominal | kindTuple | kindFunction | kindPolymorphic | kindExistential | kindOtherType
	anyContext = anyNominal | kindModule | kindExtension | kindEntity | kindOpaqueResult
	anySymbol  = anyNominal | kindEntity | kindGlobal
)

// layout is how the printer writes a node.
type layout uint8

const (
	asText        layout = iota // text
	asNothing                   // not shown
	asNumber                    // number
	asParameter                 // the name of the generic parameter at depth and number
	asPhrase                    // text, with each %N replaced by child N
	asList                      // the children, with text between them
	asLabels                    // a function type: text, its attributes and its argument labels
	asDeclaration               // see printer.declaration
	asSpecialized               // the child, after a word that a name has only once
)

type flags uint8

const (
	compound  flags = 1 << iota // a type that needs parentheses before "?" or ".Type"
	class                       // a nominal type that is a class
	local                       // a name or declaration that its context follows: "x #1 in f()"
	typed                       // a declaration that never stands before a dot
	ungeneric                   // a context that has no list of generic arguments of its own
	generated                   // code with no source of its own
	foreign                     // a function type with another calling convention than Swift's
)

// node is a vertex of the tree. Substitutions share nodes, so none changes once it has been pushed.
type node struct {
	kind     kind
	layout   layout
	flags    flags
	height   uint16
	number   int32
	depth    int32
	text     string
	children []*node
}

// is reports whether n is there, and of one of the kinds.
func (n *node) is(kinds kind) bool { return n != nil && n.kind&kinds != 0 }

func (n *node) has(f flags) bool { return n.flags&f != 0 }

func (n *node) with(f flags) *node {
	n.flags |= f
	return n
}

// arena hands out nodes and their lists of children from two growing slices.
// Growing leaves the earlier ones where they are, still reached by their pointers.
type arena struct {
	nodes []node
	links []*node
}

// reset forgets every node, and with them the symbol, which may lie in a mapped file.
func (a *arena) reset() {
	a.nodes, a.links = emptied(a.nodes), emptied(a.links)
}

func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// make returns a new node. A child may be nil, and then prints as nothing.
func (a *arena) make(k kind, l layout, text string, children ...*node) *node {
	require(len(a.nodes) < maxItems && len(a.links) < 4*maxItems)
	var height uint16
	for _, child := range children {
		if child != nil {
			height = max(height, child.height+1)
		}
	}
	require(height < maxHeight)
	first := len(a.links)
	a.links = append(a.links, children...)
	a.nodes = append(a.nodes, node{kind: k, layout: l, height: height, text: text, children: a.links[first:]})
	return &a.nodes[len(a.nodes)-1]
}

// replace returns a copy of n with another child at index.
func (a *arena) replace(n *node, index int, child *node) *node {
	changed := a.make(n.kind, n.layout, n.text, n.children...).with(n.flags)
	changed.children[index] = child
	changed.height = max(changed.height, child.height+1)
	return changed
}

func (a *arena) word(k kind, text string) *node { return a.make(k, asText, text) }

func (a *arena) hidden(k kind) *node { return a.make(k, asNothing, "") }

func (a *arena) phrase(k kind, text string, children ...*node) *node {
	return a.make(k, asPhrase, text, children...)
}

func (a *arena) list(separator string, items []*node) *node {
	return a.make(kindPart, asList, separator, items...)
}

func (a *arena) numeral(value int) *node {
	n := a.make(kindPart, asNumber, "")
	n.number = int32(value)
	return n
}
