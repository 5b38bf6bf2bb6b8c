package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"symbolserver/internal/testenv"
)

// binDir holds the program for the length of the run.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "symbolserver-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValue(func() error {
	// Looking at the sources makes "go test" run again when one changes.
	for _, dir := range []string{"../cmd", "../internal"} {
		_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { return nil })
	}
	output, err := exec.Command("go", "build", fmt.Sprint("-race=", underRaceDetector()), "-o", binDir, "../cmd/symbolserver").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building the program: %w\n%s", err, output)
	}
	return nil
})

// program returns the path of symbolserver, which is built once.
func program(t testing.TB) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, "symbolserver")
}

// environment keeps a program from the user's settings and folders. It inherits the credentials of any test bucket.
func environment(home string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SYMBOLSERVER_") })
	return append(inherited, "HOME="+home, "XDG_CACHE_HOME="+filepath.Join(home, "cache"), "XDG_DATA_HOME="+filepath.Join(home, "data"),
		"AWS_EC2_METADATA_DISABLED=true", "DEBUGINFOD_URLS=", "GORACE=atexit_sleep_ms=0")
}

// run runs a command in a home of its own, and returns its output. It must succeed.
func run(t testing.TB, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program(t), args...)
	command.Env, command.Stderr = environment(t.TempDir()), &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("symbolserver %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout)
}

// replica is a "symbolserver serve" process. It ends with its test, which fails if it crashed or raced.
type replica struct {
	URL      string
	CacheDir string
	// Launcher, if set, is a command that runs the rest of its arguments.
	Launcher []string

	t       testing.TB
	args    []string
	home    string
	process *os.Process
	exited  chan struct{}
}

// startReplica starts a replica with an empty cache and, unless args give a --store, an empty store.
func startReplica(t testing.TB, args ...string) *replica {
	t.Helper()
	r := newReplica(t, args...)
	r.start()
	return r
}

// newReplica returns a replica that can be adjusted before it is started.
func newReplica(t testing.TB, args ...string) *replica {
	r := &replica{t: t, args: args, home: t.TempDir(), CacheDir: t.TempDir()}
	t.Cleanup(func() {
		r.kill()
		log := r.log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") || strings.Contains(log, "panicked") {
			t.Errorf("a replica crashed or raced:\n%s", log)
		} else if t.Failed() {
			t.Logf("the end of a replica's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return r
}

var listening = regexp.MustCompile(`listening.*?(http://127\.0\.0\.1:\d+)`)

// start starts the replica, or starts it again on the same folders and a new port.
func (r *replica) start() {
	r.t.Helper()
	argv := slices.Concat(r.Launcher, []string{program(r.t), "serve", "--listen", "127.0.0.1:0", "--cache-dir", r.CacheDir}, r.args)
	log, err := os.OpenFile(filepath.Join(r.home, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		r.t.Fatal(err)
	}
	defer log.Close()
	earlier := len(r.log())
	command := exec.Command(argv[0], argv[1:]...)
	command.Env, command.Stdout, command.Stderr = environment(r.home), log, log
	if err := command.Start(); err != nil {
		r.t.Fatal(err)
	}
	exited := make(chan struct{})
	r.process, r.exited = command.Process, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	testenv.Eventually(r.t, "the replica to listen", func() bool {
		select {
		case <-exited:
			r.t.Fatal("the replica exited")
		default:
		}
		match := listening.FindStringSubmatch(r.log()[earlier:])
		if match != nil {
			r.URL = match[1]
		}
		return match != nil
	})
}

// stop shuts the replica down gracefully.
func (r *replica) stop() { r.signal(syscall.SIGTERM) }

// kill is kill -9.
func (r *replica) kill() { r.signal(syscall.SIGKILL) }

func (r *replica) signal(signal os.Signal) {
	if r.process == nil {
		return
	}
	if err := r.process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		r.t.Error(err)
	}
	<-r.exited
}

// log returns all that the replica has written, through every restart.
func (r *replica) log() string {
	log, _ := os.ReadFile(filepath.Join(r.home, "log"))
	return string(log)
}
