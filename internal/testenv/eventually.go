package testenv

import (
	"testing"
	"time"
)

// Eventually waits for something that happens in the background, and fails the test if it does not.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	Within(t, time.Minute, what, happened)
}

// Within is Eventually for something that is promised within a limit.
func Within(t testing.TB, limit time.Duration, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !happened(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", limit, what)
		}
		time.Sleep(pause)
	}
}
