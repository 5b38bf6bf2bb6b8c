package testenv

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"testing"
)

// Variant is one of many modules that are made from one Mach-O fixture. Each
// has its own id and its own name for one function, so that an answer from the
// wrong module shows.
type Variant struct {
	ID         string // in lower-case hex
	Executable []byte
	DSYM       []byte
	Function   string
	Offset     uint64 // where Function starts, by debug/macho
}

// NewVariant returns variant number n, which is below 10,000.
func NewVariant(t testing.TB, n int) Variant {
	t.Helper()
	const original = "second_unit"
	v := Variant{Function: fmt.Sprintf("second_%04d", n)}
	patch := func(name string) []byte {
		data := Read(t, Fixture(t, name))
		v.ID = Renumber(t, data, n)
		return bytes.ReplaceAll(data, []byte(original), []byte(v.Function))
	}
	v.Executable, v.DSYM = patch("macho/arm64"), patch("macho/arm64.dwarf")
	file := openMachO(t, v.Executable)
	for _, symbol := range file.Symtab.Syms {
		if symbol.Name == "_"+v.Function {
			v.Offset = symbol.Value - file.Segment("__TEXT").Addr
			return v
		}
	}
	t.Fatalf("the fixture has no %s", original)
	return v
}

// UUID returns the id of a thin Mach-O file, in lower-case hex.
func UUID(t testing.TB, data []byte) string {
	t.Helper()
	return hex.EncodeToString(uuidIn(t, data))
}

// Renumber changes the UUID of a thin Mach-O file in place, so that it ends in n, and returns it.
func Renumber(t testing.TB, data []byte, n int) string {
	t.Helper()
	uuid := uuidIn(t, data)
	binary.BigEndian.PutUint32(uuid[12:], uint32(n))
	return hex.EncodeToString(uuid)
}

func uuidIn(t testing.TB, data []byte) []byte {
	t.Helper()
	const loadUUID = 0x1b
	for _, load := range openMachO(t, data).Loads {
		if raw := load.Raw(); binary.LittleEndian.Uint32(raw) == loadUUID {
			return data[bytes.Index(data, raw)+8:][:16]
		}
	}
	t.Fatal("the file has no UUID")
	return nil
}

func openMachO(t testing.TB, data []byte) *macho.File {
	t.Helper()
	file, err := macho.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return file
}
