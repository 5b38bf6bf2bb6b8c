package store

import (
	"testing"
	"time"
)

// PartSize is the least that S3 allows, so that multipart tests stay small.
const PartSize = 5 << 20

func init() { partSize = PartSize }

// SetStall applies to the stores that are opened until the test ends.
func SetStall(t *testing.T, limit time.Duration) {
	quick, slow := quickStall, slowStall
	quickStall, slowStall = limit, limit
	t.Cleanup(func() { quickStall, slowStall = quick, slow })
}
