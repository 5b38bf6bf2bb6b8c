package profiler_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

const source, asm = "/source/v1", "/asm/v1"

func sourceRequest(id, offset, file string) string {
	return fmt.Sprintf(`{"debugName": "Demo", "debugId": %q, "moduleOffset": %q, "file": %q}`, id, offset, file)
}

func asmRequest(id string, start, size uint64, wholeFunction bool) string {
	return fmt.Sprintf(`{"debugName": "Demo", "debugId": %q, "name": null, "codeId": null,
		"startAddress": "%#x", "size": "%#x", "continueUntilFunctionEnd": %t}`, id, start, size, wholeFunction)
}

func roots(folders map[string]string) apitest.Option {
	return func(c *apitest.Config) { c.API.ServeFiles, c.API.SourceRoots = true, folders }
}

func wantSource(t *testing.T, reply *apitest.Reply, fixture string) {
	t.Helper()
	var got struct{ Source, Error string }
	reply.Want(http.StatusOK).JSON(&got)
	same(t, got.Error+got.Source, string(testenv.Read(t, testenv.Fixture(t, fixture))))
}

func TestFilesAreOffUnlessServed(t *testing.T) {
	s := startDemo(t)
	s.Post(source, sourceRequest(demoID, "0x4d4", "/src/demo/item.h")).Want(http.StatusForbidden, "--serve-files")
	s.Post(asm, asmRequest(demoID, 0x4d4, 4, false)).Want(http.StatusForbidden, "--serve-files")
}

func TestSourceIsOnlyWhatTheAddressNames(t *testing.T) {
	s := startDemo(t, roots(map[string]string{"/src/": testenv.Fixture(t, "src"), "/src/demo": t.TempDir()}))
	wantSource(t, s.Post(source, sourceRequest(demoID, "0x4d4", "/src/demo/item.h")), "src/demo/item.h")
	wantSource(t, s.Post(source, sourceRequest(demoID, "0x4d4", "/src/demo/cart.cpp")), "src/demo/cart.cpp")
	for _, file := range []string{"/src/demo/main.cpp", "/src/shapes/../demo/item.h", "/src/../build.sh", ""} {
		s.Post(source, sourceRequest(demoID, "0x4d4", file)).Want(http.StatusOK, `"error":"the debug information does not name`)
	}
	s.Post(source, sourceRequest(goneID, "0x4d4", "a.c")).Want(http.StatusOK, `"error":"there is no debug file`)
	s.Post(source, sourceRequest(demoID, "1236", "a.c")).Want(http.StatusBadRequest, "moduleOffset")
	s.Post(source, `{"debugId": "`+demoID+`", "file": "a.c"}`).Want(http.StatusBadRequest, "moduleOffset")
}

func TestSourceStaysInsideItsFolder(t *testing.T) {
	folder, request := t.TempDir(), sourceRequest(demoID, "0x4d4", "/src/demo/item.h")
	if err := os.Symlink(testenv.Fixture(t, "src/demo/item.h"), filepath.Join(folder, "item.h")); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(filepath.Join(folder, "cart.cpp"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startDemo(t, roots(map[string]string{"/src/demo": folder}))
	s.Post(source, request).Want(http.StatusOK, `"error":`, "escapes")
	s.Post(source, sourceRequest(demoID, "0x4d4", "/src/demo/cart.cpp")).Want(http.StatusOK, "not a plain file")

	// Neither is a folder that the path lies in, though each would lead to the file.
	s = startDemo(t, roots(map[string]string{"/src/d": testenv.Fixture(t, "src/d"), "/src/shapes": testenv.Fixture(t, "src/shapes")}))
	s.Post(source, request).Want(http.StatusOK, "no --source-root has it")
}

func TestEmbeddedSourceNeedsNoFolder(t *testing.T) {
	s := apitest.Start(t, apitest.ServeFiles)
	id := s.Upload("elf/clang-embedded-source").BreakpadID
	wantSource(t, s.Post(source, sourceRequest(id, "0x1600", "/src/shapes/main.c")), "src/shapes/main.c") // main's first byte
}

type listing struct {
	StartAddress, Size, Arch string
	Instructions             [][2]any
}

func TestAssemblyHasObjdumpsInstructions(t *testing.T) {
	objdump := testenv.Program(t, "llvm-objdump-22")
	s := apitest.Start(t, apitest.ServeFiles)
	row := regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s+(\S+)[ \t]*(.*)$`)
	target := regexp.MustCompile(`^0x([0-9a-f]+) <`)
	for _, fixture := range []string{"macho/arm64", "macho/x86_64", "elf/arm64", "elf/fixed", "elf/gcc-ibt", "elf/i386"} {
		file := s.Upload(fixture)
		output, err := exec.Command(objdump, "--no-debuginfod", "-d", "--no-show-raw-insn", "--x86-asm-syntax=intel",
			"--disassemble-symbols=main,_main", testenv.Fixture(t, fixture)).Output()
		rows := row.FindAllStringSubmatch(string(output), -1)
		if err != nil || len(rows) < 10 {
			t.Fatalf("%s: %v\n%s", fixture, err, output)
		}
		offset := func(digits string) uint64 {
			address, _ := strconv.ParseUint(digits, 16, 64)
			return address - uint64(file.TextVMAddr)
		}
		start := offset(rows[0][1])
		var got listing
		s.Post(asm, asmRequest(file.BreakpadID, start, 1, true)).Want(http.StatusOK, "instructions").JSON(&got)
		const mostPadding = 4 // instructions, which objdump counts as the function's
		if n := len(got.Instructions); n > len(rows) || n < len(rows)-mostPadding && rows[n][2] != "int3" {
			t.Fatalf("%s: %d instructions, want %d", fixture, n, len(rows))
		}
		for i, instruction := range got.Instructions {
			same(t, instruction[0], any(float64(offset(rows[i][1])-start)))
			text, mnemonic := instruction[1].(string), rows[i][2]
			if to := target.FindStringSubmatch(rows[i][3]); to != nil { // conditions have two spellings
				same(t, text[strings.LastIndexByte(text, ' ')+1:], fmt.Sprintf("%#x", offset(to[1])))
			} else if !strings.Contains(text, mnemonic[:min(3, len(mnemonic))]) {
				t.Errorf("%s: %q, want %q", fixture, text, rows[i][0])
			}
		}
	}
}

func TestAssemblyAtTheEdges(t *testing.T) {
	s := apitest.Start(t, apitest.ServeFiles)
	s.Upload(apitest.DemoDWARF)
	s.Post(asm, asmRequest(demoID, 0x4d4, 4, false)).Want(http.StatusOK, `"error":"there is no executable`)
	s.Upload(apitest.DemoBinary)
	var got listing
	s.Post(asm, asmRequest(demoID, 0x4d7, 2, false)).Want(http.StatusOK).JSON(&got)
	same(t, fmt.Sprintf("%s %s %s %d", got.Arch, got.StartAddress, got.Size, len(got.Instructions)), "aarch64 0x4d4 0x8 2")
	s.Post(asm, `{"codeId": "`+apitest.DemoID+`", "startAddress": "0x4d4", "size": "0x100000"}`).Want(http.StatusOK, "instructions")
	s.Post(asm, asmRequest(demoID, 1<<64-1, 4, false)).Want(http.StatusOK, "no code at")
	s.Post(asm, asmRequest(demoID, 0, 1<<64-1, false)).Want(http.StatusRequestEntityTooLarge)
	s.Post(asm, asmRequest("", 0, 4, false)).Want(http.StatusBadRequest, "debugId")
	s.Post(asm, asmRequest(s.Upload("elf/arm").BreakpadID, 0, 4, false)).Want(http.StatusOK, "cannot be disassembled")
}

func TestAnOutageIsNoReasonToShow(t *testing.T) {
	down := apitest.NewSource(t)
	down.Failing.Store(true)
	s := apitest.Start(t, apitest.ServeFiles, down.Use)
	s.Post(source, sourceRequest(demoID, "0x4d4", "a.c")).Want(http.StatusServiceUnavailable)
	s.Post(asm, asmRequest(demoID, 0x4d4, 4, false)).Want(http.StatusServiceUnavailable)
}
