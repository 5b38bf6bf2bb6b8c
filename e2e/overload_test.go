package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"symbolserver/internal/store/storetest"
	"symbolserver/internal/testenv"
	"symbolserver/internal/unpack/unpacktest"
)

// crowd sends so many requests at once, and returns their replies as they come.
func (r *replica) crowd(clients int, request func(client int) (path string, body []byte)) <-chan tally {
	replies := make(chan tally, clients)
	var sending sync.WaitGroup
	for client := range clients {
		sending.Go(func() {
			path, body := request(client)
			replies <- r.postLarge(context.Background(), path, bytes.NewReader(body))
		})
	}
	go func() { sending.Wait(); close(replies) }()
	return replies
}

func (c tally) busy() bool {
	return c.Status == http.StatusServiceUnavailable && c.Header.Get("Retry-After") != ""
}

// servedOrRefused wants a whole answer or a 503 for each client, and an answer for one that tries again afterwards.
func (r *replica) servedOrRefused(clients int, request func(client int) (path string, body []byte)) {
	r.t.Helper()
	counts := map[int]int{}
	for got := range r.crowd(clients, request) {
		if counts[got.Status]++; got.Status != http.StatusOK && !got.busy() && counts[got.Status] == 1 {
			r.t.Errorf("got %s", got.response)
		}
	}
	r.t.Logf("replies by status: %v", counts)
	if got := <-r.crowd(1, request); got.Status != http.StatusOK {
		r.t.Errorf("afterwards: %s", got.response)
	}
}

// The store stays silent until the excess has been refused, so no refusal waited for the work in hand.
func TestTenTimesTheClientsAreRefusedAtOnce(t *testing.T) {
	measuresMemory(t)
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil || files.Cur < 12*maxInFlight {
		t.Skipf("it needs %d open files", 12*maxInFlight)
	}
	cold := testenv.NewVariant(t, 1)
	for _, c := range []struct {
		name, path string
		places     int
		body       []byte
	}{
		{"lookups", stacksRoute, maxInFlight, lines("", "a "+cold.ID+" 0x1\n", 400, "")}, // as large as goes uncounted
		{"uploads", modulesRoute, maxInFlight / 16, cold.DSYM},
	} {
		t.Run(c.name, func(t *testing.T) {
			s3 := storetest.FakeS3(t)
			r := startCapped(t, "--store", s3.Location)
			s3.Break(storetest.Hang())
			start := time.Now()
			replies := r.crowd(10*c.places, func(int) (string, []byte) { return c.path, c.body })
			counts := map[int]int{}
			take := func() {
				got := <-replies
				// A starved client can miss the 10 s that it has for its headers.
				late := got.Status == 0 && time.Since(start) > 10*time.Second
				if counts[got.Status]++; got.Status != http.StatusOK && !got.busy() && !late {
					t.Fatalf("after %v: %s", counts, got.response)
				}
			}
			for range 9 * c.places {
				take()
			}
			t.Logf("replies by status after %s: %v", time.Since(start).Round(time.Millisecond), counts)
			if counts[http.StatusServiceUnavailable] < 5*c.places {
				t.Error("too few were refused")
			}
			if got := r.get("/readyz"); got.Status != http.StatusOK {
				t.Errorf("/readyz: %s", got)
			}
			s3.Heal()
			for range c.places {
				take()
			}
			if counts[http.StatusOK] == 0 {
				t.Error("none was served")
			}
			client.CloseIdleConnections()
		})
	}
}

func TestCrowdsOfLargeRequestsFitTheCap(t *testing.T) {
	measuresMemory(t)
	type request struct {
		path string
		body []byte
	}
	dwarf := demoDWARF(t)
	zipped := func(file []byte) []byte { return unpacktest.Files{"a": file}.Zip(t) }
	for _, c := range []struct {
		name     string
		clients  int
		requests func() []request
	}{
		{"the largest", 20, func() []request {
			return []request{{reportRoute + "?format=text", spindump(maxFrames)}, {stacksRoute, jsonStacks(maxFrames)}}
		}},
		{"middling", 200, func() []request {
			return []request{{reportRoute, spindump(20_000)}, {profilerRoute, profilerFrames(50_000)}, {unwindRoute, unwindThreads(10, maxDepth)}}
		}},
		{"inner windows", 640, func() []request {
			return []request{{modulesRoute, zipped(tarZstd(t, 23, tarZstd(t, 23, dwarf)))}, {modulesRoute, zipped(tarZstd(t, 27, dwarf))}}
		}},
		{"members", 40, func() []request { return []request{{modulesRoute, crowdedZip(t, dwarf, maxMembers/5)}} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			requests := c.requests()
			startCapped(t).servedOrRefused(c.clients, func(client int) (string, []byte) {
				return requests[client%len(requests)].path, requests[client%len(requests)].body
			})
		})
	}
}

func TestSeveralLargeBuildsFitTheCap(t *testing.T) {
	measuresMemory(t)
	testenv.Real(t, testenv.NativeScriptDSYM)
	dsym, files, ids := shippedDSYM(t, 100), unpacktest.Files{}, make([]string, 12)
	for i := range ids {
		ids[i] = testenv.Renumber(t, dsym.dwarf, i)
		files[fmt.Sprint("app", i)] = bytes.Clone(dsym.dwarf)
	}
	r := startCapped(t, "--symbols", files.Write(t, t.TempDir()))
	var asking sync.WaitGroup
	for _, id := range ids {
		asking.Go(func() { dsym.check(t, r.symbolicate(stackOf(id, dsym.starts...))) })
	}
	asking.Wait()
}
