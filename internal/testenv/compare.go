package testenv

import (
	"strings"
	"testing"
)

// SameText fails the test at the first line on which two texts differ.
func SameText(t testing.TB, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(want, "\n")
	i := 0
	for i < len(gotLines)-1 && i < len(wantLines)-1 && gotLines[i] == wantLines[i] {
		i++
	}
	t.Errorf("%s: after %.300q, line %d of %d (want %d) is\n%.1000q, want\n%.1000q",
		what, wantLines[max(i-3, 0):i], i+1, len(gotLines), len(wantLines), gotLines[i], wantLines[i])
}
