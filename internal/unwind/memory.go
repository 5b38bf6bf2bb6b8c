package unwind

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"symbolserver/internal/object"
)

// Unwinder remembers, within fixed bounds, what was worked out from modules'
// code. The zero value is ready, holds next to nothing until it is used, and is
// safe for concurrent use.
type Unwinder struct {
	start sync.Once
	steps *[1 << stepBits]stepPlaces

	mu       sync.Mutex
	analyses *simplelru.LRU[functionKey, *analysis]
	blocks   int // in analyses
}

// stepPlaces is where the steps of one hash may be. It fills from the front, and then a newcomer replaces any.
type stepPlaces [8]atomic.Pointer[step]

type functionKey struct {
	module uint64
	start  object.Offset
}

const (
	stepBits = 13
	// maxRememberedBlocks is about 16 MB.
	maxRememberedBlocks = maxBlocks
)

func (u *Unwinder) prepare() {
	u.steps = new([1 << stepBits]stepPlaces)
	u.analyses, _ = simplelru.NewLRU(math.MaxInt, func(_ functionKey, a *analysis) { u.blocks -= a.weight() })
}

func (u *Unwinder) places(at site) *stepPlaces {
	const golden = 0x9e3779b97f4a7c15
	hash := (at.module*golden+uint64(at.helper))*golden + uint64(at.offset)
	return &u.steps[hash*golden>>(64-stepBits)]
}

func (u *Unwinder) recall(at site) *step {
	places := u.places(at)
	for i := range places {
		if s := places[i].Load(); s == nil || s.site == at {
			return s
		}
	}
	return nil
}

func (u *Unwinder) remember(s *step) {
	places := u.places(s.site)
	for i := range places {
		if places[i].CompareAndSwap(nil, s) {
			return
		}
	}
	places[rand.IntN(len(places))].Store(s)
}

// analysis returns a function's analysis, or nil if there can be none.
func (u *Unwinder) analysis(p *program, start, end object.Offset) *analysis {
	key := functionKey{p.index.Serial(), start}
	u.mu.Lock()
	a, known := u.analyses.Get(key)
	u.mu.Unlock()
	if known {
		return a
	}

	p.fuel = fuelPerRule
	a = p.analyse(start, end)
	p.fuel = fuelPerRule

	u.mu.Lock()
	defer u.mu.Unlock()
	u.analyses.Remove(key)
	u.analyses.Add(key, a)
	for u.blocks += a.weight(); u.blocks > maxRememberedBlocks; {
		u.analyses.RemoveOldest()
	}
	return a
}

func (a *analysis) weight() int {
	if a == nil {
		return 1
	}
	return max(len(a.blocks), 1)
}
