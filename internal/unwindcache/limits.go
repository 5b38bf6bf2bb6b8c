package unwindcache

import (
	"context"
	"math"
	"runtime/debug"
	"syscall"

	"github.com/pbnjay/memory"
)

// defaultBuildMemory is three quarters of Go's memory limit, or of the machine's memory.
func defaultBuildMemory() int64 {
	limit := debug.SetMemoryLimit(-1)
	if total := int64(memory.TotalMemory()); total > 0 {
		limit = min(limit, total)
	}
	return limit - limit/4
}

// tableLimit keeps small tables, each a descriptor and a mapping, from using up either.
func tableLimit() int {
	files := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	return int(min(files.Cur/2, 1<<14))
}

// slots bounds how many do one thing at once. Those who wait are served in order.
type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) give() { <-s }
