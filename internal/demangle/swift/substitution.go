package swift

// remember makes n available to later substitutions.
func (p *parser) remember(n *node) *node {
	p.substitutions = append(p.substitutions, n)
	return n
}

func (p *parser) recall(index int) *node {
	require(index < len(p.substitutions))
	return p.substitutions[index]
}

// substitution reads what follows "A": letters for the first 26 things remembered,
// each with an optional count and the last a capital, or an INDEX for a later one.
func (p *parser) substitution() *node {
	for {
		count, later := 1, 26
		if isDigit(p.peek()) {
			count = p.natural()
			later += count + 1
		}
		switch c := p.next(); {
		case isLower(c):
			p.push(p.repeat(p.recall(int(c-'a')), count))
		case isUpper(c):
			return p.repeat(p.recall(int(c-'A')), count)
		default:
			require(c == '_')
			return p.recall(later)
		}
	}
}

// repeat pushes all but the last of count copies of n, and returns that one.
func (p *parser) repeat(n *node, count int) *node {
	p.repeated += count
	require(count > 0 && p.repeated <= maxItems)
	for range count - 1 {
		p.push(n)
	}
	return n
}

// standardSubstitution reads what follows "S".
func (p *parser) standardSubstitution() *node {
	switch {
	case p.accept('o'), p.accept('C'):
		return importedModule
	case p.accept('g'):
		return p.remember(p.optional(p.popType()))
	}
	count, known := 1, &standardTypes
	if isDigit(p.peek()) {
		count = p.natural()
	}
	if p.accept('c') {
		known = &concurrencyTypes
	}
	n := known[p.next()]
	require(n != nil)
	return p.repeat(n, count)
}

var (
	swiftModule    = &node{kind: kindModule, layout: asNothing, text: "Swift"}
	importedModule = &node{kind: kindModule, layout: asNothing, text: "__C"}
)

var standardTypes = knownTypes(map[byte]string{
	'A': "AutoreleasingUnsafeMutablePointer", 'a': "Array", 'b': "Bool", 'D': "Dictionary", 'd': "Double",
	'f': "Float", 'h': "Set", 'I': "DefaultIndices", 'i': "Int", 'J': "Character", 'N': "ClosedRange",
	'n': "Range", 'O': "ObjectIdentifier", 'P': "UnsafePointer", 'p': "UnsafeMutablePointer", 'q': "Optional",
	'R': "UnsafeBufferPointer", 'r': "UnsafeMutableBufferPointer", 'S': "String", 's': "Substring", 'u': "UInt",
	'V': "UnsafeRawPointer", 'v': "UnsafeMutableRawPointer", 'W': "UnsafeRawBufferPointer",
	'w': "UnsafeMutableRawBufferPointer",
}, map[byte]string{
	'B': "BinaryFloatingPoint", 'E': "Encodable", 'e': "Decodable", 'F': "FloatingPoint",
	'G': "RandomNumberGenerator", 'H': "Hashable", 'j': "Numeric", 'K': "BidirectionalCollection",
	'k': "RandomAccessCollection", 'L': "Comparable", 'l': "Collection", 'M': "MutableCollection",
	'm': "RangeReplaceableCollection", 'Q': "Equatable", 'T': "Sequence", 't': "IteratorProtocol",
	'U': "UnsignedInteger", 'X': "RangeExpression", 'x': "Strideable", 'Y': "RawRepresentable",
	'y': "StringProtocol", 'Z': "SignedInteger", 'z': "BinaryInteger",
})

var concurrencyTypes = knownTypes(map[byte]string{
	'C': "CheckedContinuation", 'c': "UnsafeContinuation", 'E': "CancellationError", 'e': "UnownedSerialExecutor",
	'G': "TaskGroup", 'g': "ThrowingTaskGroup", 'J': "UnownedJob", 'M': "MainActor", 'P': "TaskPriority",
	'S': "AsyncStream", 's': "AsyncThrowingStream", 'T': "Task", 't': "UnsafeCurrentTask",
}, map[byte]string{
	'A': "Actor", 'F': "Executor", 'f': "SerialExecutor", 'h': "TaskExecutor", 'I': "AsyncIteratorProtocol",
	'i': "AsyncSequence",
})

func knownTypes(nominals, protocols map[byte]string) (known [256]*node) {
	var forever arena
	for k, names := range map[kind]map[byte]string{kindNominal: nominals, kindProtocol: protocols} {
		for code, name := range names {
			known[code] = forever.declaration(k, swiftModule, forever.word(kindIdentifier, name), nil)
			if name == "MainActor" {
				known[code].with(class)
			}
		}
	}
	return known
}
