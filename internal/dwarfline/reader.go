package dwarfline

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync/atomic"

	"symbolserver/internal/object"
)

// reader is what all units of one Read share.
type reader struct {
	main       *file
	supplement *file
	split      func(Skeleton) (*Sections, error)
	live       []object.Range // sorted and merged

	// Entries can share abbreviations, range lists and line programs, so a small
	// file could ask for any amount of work. Real files use a small part of this.
	budget atomic.Int64
}

const (
	budgetPerByte = 8
	leastBudget   = 1 << 20
)

var errOutOfProportion = errors.New("its tables are shared out of all proportion to the file's size")

func newReader(in *Input) *reader {
	r := &reader{split: in.Split, live: mergeRanges(in.Live)}
	r.budget.Store(leastBudget)
	r.main = r.openFile(&in.Sections)
	if in.Supplement != nil {
		r.supplement = r.openFile(in.Supplement)
	}
	return r
}

func (r *reader) spend(work int) error {
	if r.budget.Add(-int64(work)) < 0 {
		return errOutOfProportion
	}
	return nil
}

// liveEnd returns the end of the code that holds an address.
func (r *reader) liveEnd(addr object.VMAddr) (end object.VMAddr, ok bool) {
	i := sort.Search(len(r.live), func(i int) bool { return r.live[i].End > addr })
	if i == len(r.live) || addr < r.live[i].Start {
		return 0, false
	}
	return r.live[i].End, true
}

func mergeRanges(ranges []object.Range) []object.Range {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b object.Range) int { return cmp.Compare(a.Start, b.Start) })
	merged := ranges[:0]
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, r.End)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}
