// Command busy writes a CPU profile of itself to standard output.
package main

import (
	"os"
	"runtime/pprof"
)

var state uint64 = 1

func mix(n uint64) uint64 {
	n ^= n << 13
	n ^= n >> 7
	return n * 0x9e3779b97f4a7c15
}

//go:noinline
func churn() {
	for range 1_000_000 {
		state = mix(state)
	}
}

func main() {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		panic(err)
	}
	defer pprof.StopCPUProfile()
	for range 200 {
		churn()
	}
}
