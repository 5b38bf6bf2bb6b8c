package testenv

import (
	"runtime/metrics"
	"testing"
)

// What a parser and its test may allocate in all, kept or not. The ratio is twice the most that deflate can expand.
const (
	allocationFloor = 16 << 20
	allocationRatio = 2064
)

// BoundAllocation fails the test if the rest of it allocates out of proportion to an input of so many bytes.
// The count is the whole process's, so nothing may run beside the test.
func BoundAllocation(t testing.TB, inputBytes int) { BoundAllocationBesides(t, inputBytes, 0) }

// BoundAllocationBesides is BoundAllocation for input that may also ask for so many bytes, within a stated limit.
func BoundAllocationBesides(t testing.TB, inputBytes int, stated uint64) {
	before := allocatedBytes()
	t.Cleanup(func() {
		if allocated := allocatedBytes() - before; allocated > stated+allocationFloor+allocationRatio*uint64(inputBytes) {
			t.Errorf("%d bytes were allocated for an input of %d", allocated, inputBytes)
		}
	})
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
