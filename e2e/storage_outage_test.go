package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"symbolserver/internal/store/storetest"
	"symbolserver/internal/testenv"
)

// warmUp asks until the answer comes from memory. One answer is not enough: a new
// replica may hear of the upload during its first load, and load the module again.
func (r *replica) warmUp(v testenv.Variant) {
	testenv.Eventually(r.t, "a warm module", func() bool {
		return r.ask(v) == resolved && r.metric("cache_requests_total", `tier="memory"`, `result="hit"`) > 0
	})
}

func TestAnOutageIsNeverAMiss(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	faults := []struct {
		name  string
		fault storetest.Fault
	}{
		{"down", storetest.Down()},
		{"silent", storetest.Hang()},
		{"slow", storetest.Trickle(10, time.Second)},
		{"403", storetest.Refuse(403, "AccessDenied")},
		{"500", storetest.Refuse(500, "InternalError")},
		{"no bucket", storetest.Refuse(404, "NoSuchBucket")},
		{"all bodies cut", storetest.CutBody()},
		{"the file cut", storetest.Only(http.MethodGet, "/debuginfo", storetest.CutBody())},
	}
	s3 := storetest.Best(t)
	modules := uploaded(t, s3.Location, len(faults)+1, 0)
	warm := stackOf(modules[len(faults)].ID, modules[len(faults)].Offset)
	r := startReplica(t, "--store", s3.Location, "--timeout", "2s")
	r.warmUp(modules[len(faults)])
	before := r.symbolicate(warm)

	for i, c := range faults {
		cold := modules[i]
		s3.Break(c.fault)
		asked := time.Now()
		got := r.symbolicate(stackOf(cold.ID, cold.Offset))
		if took := time.Since(asked); took > 8*time.Second { // less than a stall, so the request's deadline ended it
			t.Errorf("%s: the answer took %s", c.name, took)
		}
		if got.Status != http.StatusOK || got.Complete || got.Header.Get("Retry-After") == "" ||
			got.Modules[0].Status != unavailable || got.frames()[0].Status != unavailable {
			t.Errorf("%s: the cold module got %s", c.name, got)
		}
		if got := r.symbolicate(warm); !bytes.Equal(got.Body, before.Body) || r.get("/readyz").Status != http.StatusOK {
			t.Errorf("%s: it is not ready, or the warm module got %s", c.name, got)
		}
		if strings.Contains(string(got.Body)+r.log(), storetest.AccessKey) {
			t.Errorf("%s: the reply or the log has the access key", c.name)
		}
		s3.Heal()
		testenv.Eventually(t, "recovery from "+c.name, func() bool {
			r.expect(cold, resolved, unavailable)
			return r.ask(cold) == resolved
		})
	}

	s3.Break(storetest.Down())
	r.kill()
	r.start()
	if got := r.symbolicate(warm); !bytes.Equal(got.Body, before.Body) {
		t.Errorf("after a restart during an outage: %s", got)
	}
	r.expect(testenv.NewVariant(t, 999), unavailable)
}

func TestADownloadOutlivesItsRequests(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s3 := storetest.Best(t)
	v := uploaded(t, s3.Location, 1, 0)[0]
	r := startReplica(t, "--store", s3.Location, "--timeout", "500ms")
	s3.ResetCalls()
	s3.Break(storetest.Only(http.MethodGet, "/debuginfo", storetest.Trickle(20, 100*time.Millisecond)))
	r.expect(v, unavailable)
	testenv.Eventually(t, "the slow download", func() bool { return r.ask(v) == resolved })
	if downloads := s3.Count(http.MethodGet, "/debuginfo"); downloads != 1 {
		t.Errorf("%d downloads", downloads)
	}
}

func TestColdRequestsCannotCrowdOutWarmOnes(t *testing.T) {
	const limit = 16
	s3 := storetest.FakeS3(t)
	modules := uploaded(t, s3.Location, 2, 0)
	warm, cold := modules[0], modules[1]
	r := startReplica(t, "--store", s3.Location, "--max-in-flight", "16")
	r.warmUp(warm)
	s3.Break(storetest.Hang())

	answers := make(chan answer, 2*limit)
	var requests sync.WaitGroup
	defer requests.Wait()
	defer s3.Heal()
	for range cap(answers) {
		requests.Go(func() { answers <- r.symbolicate(stackOf(cold.ID, cold.Offset)) })
	}
	for range limit + 1 { // so fewer than the limit are left waiting
		if got := <-answers; got.Status != http.StatusServiceUnavailable || got.Header.Get("Retry-After") == "" {
			t.Fatalf("the excess got %s", got)
		}
	}
	testenv.Within(t, 8*time.Second, "a warm answer", func() bool { return r.ask(warm) == resolved })
	if got := r.get("/healthz"); got.Status != http.StatusOK {
		t.Errorf("/healthz: %s", got)
	}
}
