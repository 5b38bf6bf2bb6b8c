package index

import "symbolserver/internal/object"

// Coverage joins what a module's two indexes each measured.
func Coverage(symbols, unwind *Meta) *object.Coverage {
	all, rules := symbols.Coverage, &unwind.Coverage
	all.CompactUnwindBytes, all.CFIBytes, all.Uncovered = rules.CompactUnwindBytes, rules.CFIBytes, rules.Uncovered
	return &all
}
