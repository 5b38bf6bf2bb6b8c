package e2e

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"debug/macho"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"symbolserver/internal/testenv"
)

const (
	resolved    = "resolved"
	unavailable = "unavailable"
	missing     = "missing"
)

// ask returns what became of a variant's own function: its frame's status if it is named, or else its module's.
func (r *replica) ask(v testenv.Variant) string {
	a := r.symbolicate(stackOf(v.ID, v.Offset))
	frames := a.frames()
	switch {
	case len(frames) != 1 || len(a.Modules) != 1:
		return a.String()
	case frames[0].Symbol == v.Function && a.Complete:
		return frames[0].Status
	case frames[0].Symbol == "" && a.Modules[0].Reason != "" && a.Complete == (a.Modules[0].Status != unavailable):
		return a.Modules[0].Status
	}
	return a.String()
}

func (r *replica) expect(v testenv.Variant, want ...string) {
	r.t.Helper()
	if got := r.ask(v); !slices.Contains(want, got) {
		r.t.Errorf("%s: got %s, want %q", v.Function, got, want)
	}
}

// padded returns a variant whose dSYM has size more bytes, which nothing in it refers to.
func padded(t testing.TB, n, size int) testenv.Variant {
	v := testenv.NewVariant(t, n)
	v.DSYM = append(v.DSYM, bytes.Repeat([]byte{byte(n)}, size)...)
	return v
}

// uploaded puts so many variants in a store with the upload command, and leaves no index there.
func uploaded(t testing.TB, location string, count, padding int) []testenv.Variant {
	dir, variants := t.TempDir(), make([]testenv.Variant, count)
	for i := range variants {
		variants[i] = padded(t, i, padding)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("app", i)), variants[i].DSYM, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(t, "upload", "--store", location, dir)
	dropIndexes(t, location)
	return variants
}

// shipped is a dSYM as a team would have it: NativeScript's where the real inputs are, and else the demo's.
type shipped struct {
	bundle string
	dwarf  []byte
	id     string
	starts []uint64   // the offsets of some functions, by debug/macho,
	names  [][]string // and all the names of each
}

func haveRealInputs() bool {
	return os.Getenv("SYMBOLSERVER_TEST_INPUTS")+os.Getenv("SYMBOLSERVER_TEST_REQUIRE") != ""
}

func shippedDSYM(t testing.TB, functions int) shipped {
	path := testenv.Fixture(t, "demo/Demo.dSYM/Contents/Resources/DWARF/Demo")
	if haveRealInputs() {
		path = testenv.Real(t, testenv.NativeScriptDSYM)
	}
	s := shipped{bundle: filepath.Join(path, "../../../.."), dwarf: testenv.Read(t, path)}
	s.id = testenv.UUID(t, s.dwarf)
	file, err := macho.NewFile(bytes.NewReader(s.dwarf))
	if err != nil {
		t.Fatal(err)
	}
	text := file.Section("__text")
	code := slices.DeleteFunc(file.Symtab.Syms, func(symbol macho.Symbol) bool { return symbol.Value-text.Addr >= text.Size })
	aliases := map[uint64][]string{}
	for _, symbol := range code {
		aliases[symbol.Value] = append(aliases[symbol.Value], strings.TrimPrefix(symbol.Name, "_"))
	}
	for i := 0; i < len(code); i += len(code)/functions + 1 {
		s.starts = append(s.starts, code[i].Value-file.Segment("__TEXT").Addr)
		s.names = append(s.names, aliases[code[i].Value])
	}
	return s
}

// check wants the symbol table's names, but for the rare function that DWARF spells otherwise.
func (s shipped) check(t testing.TB, a answer) {
	t.Helper()
	agreed, lines := 0, 0
	for i, frame := range a.frames() {
		if slices.Contains(s.names[i], frame.Symbol) {
			agreed++
		}
		if frame.Status == resolved {
			lines++
		}
	}
	if !a.Complete || agreed < len(s.names)*98/100 || lines == 0 {
		t.Errorf("of %d frames, %d have the symbol table's name and %d a line: %s", len(s.names), agreed, lines, a)
	}
}

// zipped packs the bundle under its own name.
func (s shipped) zipped(t testing.TB) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	w.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) { return flate.NewWriter(to, flate.BestSpeed) })
	err := filepath.WalkDir(s.bundle, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		member, err := w.Create(strings.TrimPrefix(path, filepath.Dir(s.bundle)+"/"))
		if err == nil {
			_, err = member.Write(testenv.Read(t, path))
		}
		return err
	})
	if err != nil || w.Close() != nil {
		t.Fatalf("zipping %s: %v", s.bundle, err)
	}
	return archive.Bytes()
}

// filesUnder returns the size of each file under dir. Files may come and go meanwhile.
func filesUnder(dir string) map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				sizes[path] = info.Size()
			}
		}
		return nil
	})
	return sizes
}
