package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"symbolserver/internal/store/storetest"
	"symbolserver/internal/testenv"
)

const clusterToken = "cluster-token"

// cluster is two replicas over MinIO, behind nginx as deploy/nginx sets it up.
type cluster struct {
	t        *testing.T
	replicas []*replica
	front    *replica // nginx: only for requests
}

func startCluster(t *testing.T) *cluster {
	nginx, bucket := testenv.Program(t, "nginx"), storetest.MinIO(t)
	c, front := &cluster{t: t}, steadyAddress(t)
	moves := []string{"listen 80;", "listen " + front + ";"}
	for _, example := range []string{"127.0.0.1:8081", "127.0.0.1:8082"} {
		address := steadyAddress(t)
		c.replicas = append(c.replicas, startReplica(t, "--listen", address, "--store", bucket.Location, "--write-token", clusterToken))
		moves = append(moves, example, address)
	}

	dir := t.TempDir()
	config := "daemon off; master_process off; pid " + dir + "/pid; events {}\n"
	if os.Geteuid() == 0 {
		config += "user root;\n" // its default is a group that not every system has
	}
	config += "http {\n"
	for _, use := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += fmt.Sprintf("%s_temp_path %s/%[1]s;\n", use, dir)
	}
	config += "access_log off;\n" + strings.NewReplacer(moves...).Replace(deployFile(t, "nginx/symbolserver.conf")) + "}\n"
	c.front = startService(t, front, "/readyz", exec.Command(nginx, "-e", "stderr", "-c", writeConfig(t, config)))
	return c
}

// steadyAddress returns a free port below those that the kernel hands out, so
// that no connection takes it while its owner restarts.
func steadyAddress(t *testing.T) string {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 20000+rand.IntN(10000))
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// startService runs another program until the test ends, and waits until a path of it answers.
func startService(t *testing.T, address, readyPath string, command *exec.Cmd) *replica {
	var log bytes.Buffer
	command.Stdout, command.Stderr = &log, &log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%.3000s", command.Path, &log)
		}
	})
	service := &replica{t: t, URL: "http://" + address}
	testenv.Eventually(t, command.Path+" to start", func() bool { return service.get(readyPath).Status == http.StatusOK })
	return service
}

// upload stores a module through nginx, with the real client and no second try.
func (c *cluster) upload(v testenv.Variant) {
	path := filepath.Join(c.t.TempDir(), "app")
	if err := os.WriteFile(path, v.DSYM, 0o600); err != nil {
		c.t.Fatal(err)
	}
	run(c.t, "upload", path, "--server", c.front.URL, "--token", clusterToken, "--retries", "0")
}

// load asks for the modules through nginx, a few hundred times a second at most,
// until the test ends. Every answer must be right. It returns their running count.
func (c *cluster) load(modules ...testenv.Variant) *atomic.Int64 {
	const callers, pause = 4, 10 * time.Millisecond
	var answered atomic.Int64
	var running sync.WaitGroup
	for range callers {
		running.Go(func() {
			for i := 0; ; i++ {
				v := modules[i%len(modules)]
				got := c.front.symbolicate(stackOf(v.ID, v.Offset))
				if c.t.Context().Err() != nil {
					return
				}
				if frames := got.frames(); len(frames) != 1 || frames[0].Function != v.Function || frames[0].Line == 0 {
					c.t.Errorf("asking for %s: %s", v.Function, got.response)
					return
				}
				answered.Add(1)
				time.Sleep(pause)
			}
		})
	}
	c.t.Cleanup(running.Wait)
	return &answered
}
