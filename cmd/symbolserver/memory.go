package main

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// fitMemory tells Go's collector of the cgroup's limit, unless GOMEMLIMIT has.
// The default budgets follow from it. It returns the limit, or 0 if there is none.
func fitMemory() int64 {
	limit, _ := memlimit.Set() // it fails where there are no cgroups, and changes nothing
	if limit == math.MaxInt64 {
		return 0
	}
	return limit
}
