package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"symbolserver/internal/testenv"
)

func TestThePageInChromium(t *testing.T) {
	// Its command, which npm links from node_modules/.bin, leads to the package.
	playwright, err := filepath.EvalSymlinks(testenv.Program(t, "playwright-core"))
	if err != nil {
		t.Fatal(err)
	}
	node := exec.Command(testenv.Program(t, "node"), "--test-reporter=spec", "../internal/api/web/dev/page.test.cjs")
	node.Env = append(environment(t.TempDir()),
		"LC_ALL=C.UTF-8", // or Chromium cannot open a file whose name is not ASCII
		"NODE_PATH="+filepath.Dir(filepath.Dir(playwright)), "CHROMIUM="+testenv.Program(t, "chromium"), "SERVER_PROGRAM="+program(t))
	output, err := node.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
}
