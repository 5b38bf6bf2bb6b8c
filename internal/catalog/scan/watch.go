package scan

import (
	"context"
	"time"
)

// pace is how far apart a source's scans are.
type pace struct {
	onMiss  time.Duration // at least, when a lookup finds nothing
	unasked time.Duration
}

var (
	folderPace = pace{onMiss: 100 * time.Millisecond, unasked: 2 * time.Second}
	bucketPace = pace{onMiss: time.Second, unasked: 10 * time.Second}
)

const (
	// restFactor keeps listing to a small share of the time, however large the source.
	restFactor = 20
	// missPatience is how long a lookup waits for the scan that it asked for.
	missPatience = time.Second
	maxRetryRest = 30 * time.Second
)

// round is one scan that lookups can ask for and wait on.
type round struct{ wanted, done chan struct{} }

// Watch scans again and again until ctx ends.
func (s *Source) Watch(ctx context.Context) {
	pace := folderPace
	if s.Bucket != nil {
		pace = bucketPace
	}
	for r := (&round{done: make(chan struct{})}); ctx.Err() == nil; {
		start := time.Now()
		rest := restFactor * s.Scan(ctx)
		s.next.Store(nil)
		close(r.done)
		if s.view.Load().Err != nil { // a listing that timed out says nothing of the source's size
			rest = min(time.Since(start), maxRetryRest)
		}
		wait(ctx, max(rest, pace.onMiss), nil)
		r = &round{wanted: make(chan struct{}, 1), done: make(chan struct{})}
		s.next.Store(r)
		wait(ctx, pace.unasked-pace.onMiss, r.wanted)
	}
}

// Freshen has a watched source scanned, unless it just was, and waits a moment for that.
func (s *Source) Freshen(ctx context.Context) {
	r := s.next.Load()
	if r == nil {
		return
	}
	select {
	case r.wanted <- struct{}{}:
	default:
	}
	wait(ctx, missPatience, r.done)
}

func wait(ctx context.Context, most time.Duration, until <-chan struct{}) {
	select {
	case <-until:
	case <-time.After(most):
	case <-ctx.Done():
	}
}
