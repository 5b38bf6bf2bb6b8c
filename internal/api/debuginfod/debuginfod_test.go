package debuginfod_test

import (
	"bytes"
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

const (
	stripped  = "elf/separate/app"
	debugFile = "elf/separate/app.debug"
	unknown   = "/buildid/0123456789abcdef0123456789abcdef01234567"
)

func fixture(t *testing.T, name string) []byte { return testenv.Read(t, testenv.Fixture(t, name)) }

// rawSection is debug/elf's idea of where a section's bytes are.
func rawSection(t *testing.T, name, section string) []byte {
	data := fixture(t, name)
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	s := file.Section(section)
	return data[s.Offset : s.Offset+s.FileSize]
}

func wantBytes(t *testing.T, s *apitest.Server, path string, want []byte) {
	t.Helper()
	reply := s.Get(path).Want(http.StatusOK).WantHeader("X-DEBUGINFOD-SIZE", strconv.Itoa(len(want)))
	if !bytes.Equal(reply.Body, want) {
		t.Errorf("%s has other bytes", path)
	}
}

func TestEachFileAndSection(t *testing.T) {
	s := apitest.Start(t, apitest.ServeFiles)
	module := "/buildid/" + s.Upload(stripped).DebugID
	wantBytes(t, s, module+"/executable", fixture(t, stripped))
	s.Get(module+"/debuginfo").Want(http.StatusNotFound, "no debug file")

	s.Upload(debugFile)
	wantBytes(t, s, module+"/debuginfo", fixture(t, debugFile))
	wantBytes(t, s, module+"/section/.debug_line", rawSection(t, debugFile, ".debug_line"))
	wantBytes(t, s, module+"/section/.text", rawSection(t, stripped, ".text"))
	s.Get(module+"/section/.absent").Want(http.StatusNotFound, "no section")
}

func TestAnUnstrippedBinaryIsItsOwnDebugFile(t *testing.T) {
	s := apitest.Start(t, apitest.ServeFiles)
	const compressed = "elf/clang-zlib"
	module := "/buildid/" + s.Upload(compressed).DebugID
	wantBytes(t, s, module+"/debuginfo", fixture(t, compressed))
	wantBytes(t, s, module+"/section/.debug_info", rawSection(t, compressed, ".debug_info"))
}

func TestMachOWithHeadRangesAndSizes(t *testing.T) {
	s := apitest.Start(t, apitest.ServeFiles)
	s.Upload(apitest.DemoDWARF)
	dwarf := fixture(t, apitest.DemoDWARF)
	size := strconv.Itoa(len(dwarf))
	module := "/buildid/" + strings.ToLower(strings.ReplaceAll(apitest.DemoID, "-", ""))
	path := module + "/debuginfo"

	wantBytes(t, s, path, dwarf)
	s.Get(module + "/executable").Want(http.StatusNotFound)
	s.Get(module+"/section/.debug_str").Want(http.StatusOK, "unit_price")
	head := s.Do(http.MethodHead, path, nil).Want(http.StatusOK).WantHeader("Content-Length", size).
		WantHeader("X-DEBUGINFOD-FILE", "Demo").WantHeader("Cache-Control", "public").WantHeader("Content-Type", "application/octet-stream")
	s.Get(path, "If-Modified-Since: "+head.Header.Get("Last-Modified")).Want(http.StatusNotModified)
	s.Get(path, "Range: bytes=0-3").Want(http.StatusPartialContent, "\xcf\xfa\xed\xfe").WantHeader("X-DEBUGINFOD-SIZE", size)
	s.Get(path, "X-DEBUGINFOD-MAXSIZE: "+size).Want(http.StatusOK)
	s.Get(path, "X-DEBUGINFOD-MAXSIZE: "+strconv.Itoa(len(dwarf)-1)).Want(http.StatusNotAcceptable)
	s.Get(path, "Authorization: Bearer any").WantHeader("Cache-Control", "private")
	s.Get("/buildid/xyz/debuginfo").Want(http.StatusBadRequest, "not a debug id")
}

func TestAFailingSourceIsNeverA404(t *testing.T) {
	source := apitest.NewSource(t)
	s := apitest.Start(t, apitest.ServeFiles, source.Use)
	onlyStripped := "/buildid/" + s.Upload(stripped).DebugID
	paths := []string{unknown + "/debuginfo", unknown + "/executable", unknown + "/section/.text", onlyStripped + "/debuginfo", onlyStripped + "/section/.debug_line"}
	for failing, status := range map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusNotFound} {
		source.Failing.Store(failing)
		for _, path := range paths {
			s.Get(path).Want(status).WantHeader("Content-Type", "text/plain; charset=utf-8")
		}
	}
}

// client starts a server with a read token and the app's two files, and returns
// a way to run a program that knows only that server.
func client(t *testing.T, name string) (buildID string, run func(args ...string) string) {
	program, home := testenv.Program(t, name), t.TempDir()
	s := apitest.Start(t, apitest.ServeFiles, func(c *apitest.Config) { c.API.ReadTokens = []string{"reader"} })
	s.Upload(stripped)
	url := apitest.Front(t, s) + "/t/reader"
	return s.Upload(debugFile).DebugID, func(args ...string) string {
		t.Helper()
		command := exec.Command(program, args...)
		command.Env = []string{"HOME=" + home, "DEBUGINFOD_CACHE_PATH=" + home + "/cache", "DEBUGINFOD_URLS=" + url}
		var errors strings.Builder
		command.Stderr = &errors
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s %q: %v: %s%s", name, args, err, out, &errors)
		}
		return strings.TrimSpace(string(out))
	}
}

func TestDebuginfodFind(t *testing.T) {
	id, find := client(t, "debuginfod-find")
	for _, want := range []struct {
		args []string
		data []byte
	}{
		// First, or the client would cut it from a file that it has.
		{[]string{"section", id, ".debug_line"}, rawSection(t, debugFile, ".debug_line")},
		{[]string{"debuginfo", id}, fixture(t, debugFile)},
		{[]string{"executable", id}, fixture(t, stripped)},
	} {
		if !bytes.Equal(testenv.Read(t, find(want.args...)), want.data) {
			t.Errorf("%s has other bytes", want.args[0])
		}
	}
}

func TestGDBShowsASourceLine(t *testing.T) {
	_, gdb := client(t, "gdb")
	alone := filepath.Join(t.TempDir(), "app") // away from its debug file
	if err := os.WriteFile(alone, fixture(t, stripped), 0o700); err != nil {
		t.Fatal(err)
	}
	out := gdb("-batch", "-nx", "-iex", "set debuginfod enabled on", "-iex", "set substitute-path /src "+testenv.Fixture(t, "src"),
		"-ex", "info line main", "-ex", "list main", alone)
	if !strings.Contains(out, `shapes/main.c" starts at address`) || !strings.Contains(out, "int main(int argc, char **argv) {") {
		t.Errorf("gdb printed:\n%s", out)
	}
}
