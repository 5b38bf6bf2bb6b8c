package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"symbolserver/internal/store/storetest"
	"symbolserver/internal/testenv"
)

// checkWholeOrAbsent allows a file to be absent only if its upload was not acknowledged. The replica must serve files.
func (r *replica) checkWholeOrAbsent(id string, sent []byte, acknowledged bool) (present bool) {
	r.t.Helper()
	got := r.get("/v1/modules/" + id + "/files/debuginfo")
	present = got.Status == http.StatusOK && bytes.Equal(got.Body, sent)
	if !present && (acknowledged || got.Status != http.StatusNotFound) {
		r.t.Errorf("%s (acknowledged: %v) is served as %d, with %d of %d bytes", id, acknowledged, got.Status, len(got.Body), len(sent))
	}
	return present
}

func (r *replica) checkVariant(v testenv.Variant, acknowledged bool) {
	r.t.Helper()
	if r.checkWholeOrAbsent(v.ID, v.DSYM, acknowledged) {
		r.expect(v, resolved)
	} else {
		r.expect(v, missing)
	}
}

func partialFiles(dirs ...string) (paths []string) {
	for _, dir := range dirs {
		for path := range filesUnder(dir) {
			if strings.HasSuffix(path, ".partial") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func TestKillDuringUploadsAndBuilds(t *testing.T) {
	testenv.Long(t)
	t.Run("folder", func(t *testing.T) { killRepeatedly(t, t.TempDir()) })
	t.Run("bucket", func(t *testing.T) { killRepeatedly(t, storetest.Best(t).Location) })
}

func killRepeatedly(t *testing.T, location string) {
	large := shippedDSYM(t, 100)
	r := startReplica(t, "--store", location, "--serve-files")
	for round := range 3 {
		// One upload is stuck half way, a large one is being stored or indexed, and small ones come and go.
		stuck := padded(t, 1000*round, 1<<20)
		never, unstick := io.Pipe()
		var uploads sync.WaitGroup
		uploads.Go(func() {
			r.do(t.Context(), http.MethodPost, "/v1/modules", io.MultiReader(bytes.NewReader(stuck.DSYM[:1<<19]), never))
		})
		testenv.Eventually(t, "a spooled upload", func() bool { return partialFiles(r.CacheDir) != nil })

		id := testenv.Renumber(t, large.dwarf, round)
		largeDone, largeAcknowledged := make(chan struct{}), false
		uploads.Go(func() {
			defer close(largeDone)
			largeAcknowledged = r.post("/v1/modules", large.dwarf).Status == http.StatusOK
		})
		small, acknowledged := make([]testenv.Variant, 40), make([]bool, 40)
		for i := range small {
			small[i] = padded(t, 1000*round+1+i, 200<<10)
		}
		uploads.Go(func() {
			for i, v := range small {
				acknowledged[i] = r.post("/v1/modules", v.DSYM).Status == http.StatusOK
			}
		})
		select {
		case <-largeDone: // its build has begun
			time.Sleep(time.Duration(round) * 10 * time.Millisecond)
		case <-time.After([]time.Duration{150 * time.Millisecond, time.Minute, time.Minute}[round]):
		}
		r.kill()
		unstick.Close()
		uploads.Wait()

		r.start()
		if left := partialFiles(r.CacheDir, location); left != nil {
			t.Errorf("after a restart there are still %q", left)
		}
		r.checkVariant(stuck, false)
		for i, v := range small {
			r.checkVariant(v, acknowledged[i])
		}
		if r.checkWholeOrAbsent(id, large.dwarf, largeAcknowledged) {
			large.check(t, r.symbolicate(stackOf(id, large.starts...)))
		}
	}
}

// checkRefused uploads what does not fit. That must be worth a retry, and leave no trace.
func (r *replica) checkRefused(v testenv.Variant, dirs ...string) {
	r.t.Helper()
	if got := r.post("/v1/modules", v.DSYM); got.Status != http.StatusServiceUnavailable {
		r.t.Errorf("an upload with no room got %s", got)
	}
	r.checkVariant(v, false)
	testenv.Eventually(r.t, "the temporary files to go", func() bool { return partialFiles(dirs...) == nil })
}

// A limit on the size of files fails writes half way as a full disk does, and needs no privilege.
func TestWritesThatFailHalfWay(t *testing.T) {
	testenv.Long(t)
	for name, location := range map[string]string{"folder": t.TempDir(), "bucket": storetest.Best(t).Location} {
		t.Run(name, func(t *testing.T) {
			stored, fits, tooLarge := uploaded(t, location, 1, 2<<20)[0], padded(t, 1, 0), padded(t, 2, 2<<20)
			r := newReplica(t, "--store", location, "--serve-files")
			r.Launcher = []string{"sh", "-c", `ulimit -f 1024 && exec "$@"`, "sh"} // in blocks of 512 or 1,024 bytes
			r.start()
			r.upload(fits.DSYM)
			r.checkRefused(tooLarge, r.CacheDir, location)
			r.checkVariant(fits, true)
			r.expect(stored, resolved, unavailable)

			r.kill()
			r.Launcher = nil
			r.start()
			r.upload(tooLarge.DSYM)
			for _, v := range []testenv.Variant{stored, fits, tooLarge} {
				r.checkVariant(v, true)
			}
		})
	}
}

// smallDisk mounts 4 MiB of memory, and returns a function that takes all its free space until that is given back.
func smallDisk(t *testing.T) (dir string, fill func() (giveBack func())) {
	dir = t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, output)
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", dir).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	return dir, func() func() {
		ballast := filepath.Join(dir, "ballast")
		if os.WriteFile(ballast, make([]byte, 4<<20+1), 0o600) == nil {
			t.Fatal("the disk is not full")
		}
		return func() { _ = os.Remove(ballast) }
	}
}

func TestAFullDisk(t *testing.T) {
	testenv.Long(t)
	for _, full := range []string{"cache", "store"} {
		t.Run(full, func(t *testing.T) {
			disk, fill := smallDisk(t)
			dirs := map[string]string{"cache": t.TempDir(), "store": t.TempDir()}
			dirs[full] = filepath.Join(disk, full)
			modules := uploaded(t, dirs["store"], 2, 0)
			warm, cold, late := modules[0], modules[1], padded(t, 2, 100<<10)
			r := newReplica(t, "--store", dirs["store"], "--serve-files")
			r.CacheDir = dirs["cache"]
			r.start()
			r.expect(warm, resolved)
			awaitIndex(t, dirs["store"], warm.ID)

			giveBack := fill()
			r.checkRefused(late, disk)
			r.checkVariant(warm, true)
			r.checkVariant(cold, true)
			r.kill()
			r.start()
			r.checkVariant(cold, true)

			giveBack()
			r.upload(late.DSYM)
			r.checkVariant(late, true)
		})
	}
}
