package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// fitMemory gives Go's collector its share of the process's limit, which is
// GOMEMLIMIT or else the cgroup's. The default budgets follow from that share.
// It returns the limit, or 0 if there is none.
var fitMemory = sync.OnceValue(func() int64 {
	limit, _ := memlimit.Set(memlimit.WithRatio(1)) // it fails where there are no cgroups, and changes nothing
	if limit <= 0 || limit == math.MaxInt64 {
		return 0
	}
	debug.SetMemoryLimit(heapShare(limit))
	return limit
})

// heapShare leaves room for what the collector cannot see or stop: the program,
// mapped files, and one large allocation made just before it runs.
func heapShare(limit int64) int64 {
	const largestAllocation = 128 << 20
	return limit - max(limit/10, min(limit/4, largestAllocation))
}

// delayFirstCollection lets the heap reach about 40 MB first. Go would collect
// at 4, 8, 16 and 32 MB, when an index build has next to no garbage.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(1000)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
