package api_test

import (
	"debug/macho"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
)

// linkedAt returns where the standard library finds a Mach-O fixture's section or symbol.
func linkedAt(t *testing.T, name, what string) uint64 {
	t.Helper()
	file, err := macho.NewFile(strings.NewReader(fixture(t, name)))
	if err != nil {
		t.Fatal(err)
	}
	if section := file.Section(what); section != nil {
		return section.Addr
	}
	for _, symbol := range file.Symtab.Syms {
		if symbol.Name == what {
			return symbol.Value
		}
	}
	t.Fatalf("%s has no %s", name, what)
	return 0
}

func TestFoldedAndGeneratedCodeIsMarkedInTheReply(t *testing.T) {
	type marks struct{ Folded, Generated bool }
	s := apitest.Start(t)
	for _, c := range []struct {
		name, what string
		want       marks
	}{
		{"macho/folded.dwarf", "_left_twin", marks{Folded: true}},
		{"macho/folded.dwarf", "_main", marks{}},
		{"macho/outlined.dwarf", "_OUTLINED_FUNCTION_0", marks{Generated: true}},
		{"macho/arm64-stripped", "__stubs", marks{Generated: true}},
	} {
		var reply struct{ Stacks []struct{ Frames []marks } }
		request := fmt.Sprintf("App %s %#x", s.Upload(c.name).DebugID, linkedAt(t, c.name, c.what))
		s.Post(symbolicate+"?numbers=vmaddr", request).Want(http.StatusOK, `"function":`).JSON(&reply)
		if got := reply.Stacks[0].Frames[0]; got != c.want {
			t.Errorf("%s in %s: %+v, want %+v", c.what, c.name, got, c.want)
		}
	}
}
