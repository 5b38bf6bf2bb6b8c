package dwarfline

import (
	"strings"
	"testing"
)

func TestPanicWhileDecodingAUnitIsAWarning(t *testing.T) {
	in := fixtureInput(t, "elf/split5/app")
	in.Split = func(Skeleton) (*Sections, error) { panic("oops") }
	warnings := read(t, in).warnings
	if units := len(Skeletons(in.Sections)); len(warnings) != units || !strings.Contains(strings.Join(warnings, "\n"), "internal error: oops") {
		t.Errorf("warnings %q, want one for each of %d units", warnings, units)
	}
}
