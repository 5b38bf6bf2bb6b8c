package e2e

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"symbolserver/internal/store/storetest"
	"symbolserver/internal/testenv"
)

func dropIndexes(t testing.TB, location string) {
	s := storetest.Open(t, location)
	for _, key := range storetest.Keys(t, s, "v1/indexes/") {
		if err := s.Delete(t.Context(), key); err != nil {
			t.Fatal(err)
		}
	}
}

func awaitIndex(t testing.TB, location, id string) {
	s := storetest.Open(t, location)
	testenv.Eventually(t, "the index to reach the store", func() bool { return storetest.Keys(t, s, "v1/indexes/"+id) != nil })
}

func (r *replica) expectBuilds(want float64) {
	r.t.Helper()
	if got := r.metric("index_builds_total"); got != want {
		r.t.Errorf("%v builds, want %v", got, want)
	}
}

func TestASecondReplicaAnswersWithoutBuilding(t *testing.T) {
	testenv.Long(t)
	s3, dsym := storetest.Best(t), shippedDSYM(t, 1000)
	first := startReplica(t, "--store", s3.Location)
	if haveRealInputs() {
		first.upload(testenv.Read(t, testenv.Real(t, testenv.NativeScriptZip)))
	} else {
		first.upload(dsym.zipped(t))
	}
	awaitIndex(t, s3.Location, dsym.id) // which no request has asked for
	request := stackOf(dsym.id, dsym.starts...)
	want := first.symbolicate(request)
	dsym.check(t, want)
	first.kill()

	s3.ResetCalls()
	second := startReplica(t, "--store", s3.Location)
	if got := second.symbolicate(request); !bytes.Equal(got.Body, want.Body) {
		t.Errorf("the second replica said %s\nand the first %s", got, want)
	}
	second.expectBuilds(0)
	if s3.Count(http.MethodGet, "/debuginfo")+s3.Count(http.MethodGet, "/executable") != 0 {
		t.Errorf("it fetched the files: %+v", s3.Calls())
	}
}

func TestConcurrentFirstRequestsShareOneLoad(t *testing.T) {
	const requests = 200
	s3 := storetest.Best(t)
	v := uploaded(t, s3.Location, 1, 0)[0]
	r := startReplica(t, "--store", s3.Location)
	s3.ResetCalls()
	s3.Break(storetest.Only(http.MethodGet, "/debuginfo", storetest.Hang()))

	ctx, cancelFirst := context.WithCancel(t.Context())
	var first, others sync.WaitGroup
	first.Go(func() { r.do(ctx, http.MethodPost, "/v1/symbolicate", bytes.NewReader(stackOf(v.ID, v.Offset))) })
	testenv.Eventually(t, "the download to start", func() bool { return s3.Count(http.MethodGet, "/debuginfo") > 0 })
	for range requests - 1 {
		others.Go(func() { r.expect(v, resolved) })
	}
	testenv.Eventually(t, "all to wait", func() bool { return r.metric("cache_requests_total", `tier="memory"`, `result="miss"`) >= requests })
	cancelFirst()
	first.Wait()
	testenv.Eventually(t, "the server to notice", func() bool { return r.metric("http_requests_total", `route="/v1/symbolicate"`) > 0 })
	s3.Heal()
	others.Wait()

	r.expectBuilds(1)
	if downloads := s3.Count(http.MethodGet, "/debuginfo"); downloads != 1 {
		t.Errorf("%d downloads", downloads)
	}
}

func TestChangesReachEveryReplica(t *testing.T) {
	t.Parallel()
	s3, late, poor, doomed := storetest.Best(t), testenv.NewVariant(t, 1), testenv.NewVariant(t, 2), testenv.NewVariant(t, 3)
	taker, other := startReplica(t, "--store", s3.Location), startReplica(t, "--store", s3.Location)
	taker.upload(poor.Executable, doomed.DSYM)
	for _, r := range []*replica{taker, other} {
		r.expect(late, missing)
		r.expect(poor, "function_only")
		r.expect(doomed, resolved)
	}
	taker.upload(late.DSYM, poor.DSYM)
	if got := taker.do(t.Context(), http.MethodDelete, "/v1/modules/"+doomed.ID, nil); got.Status/100 != 2 {
		t.Fatal(got)
	}
	current := func(r *replica) bool {
		return r.ask(late) == resolved && r.ask(poor) == resolved && r.ask(doomed) == missing
	}
	if !current(taker) {
		t.Error("the replica that took the changes does not show them")
	}
	testenv.Within(t, 15*time.Second, "the other replica", func() bool { return current(other) })
}

func TestAZipInABucketIsReadOnce(t *testing.T) {
	testenv.Long(t)
	s3, dsym := storetest.Best(t), shippedDSYM(t, 100)
	const key = "builds/1234/App.dSYM.zip"
	storetest.Put(t, storetest.Open(t, s3.At("ci")), key, dsym.zipped(t))
	r := newReplica(t, "--symbols", s3.At("ci"))
	for _, restarted := range []bool{false, true} {
		s3.ResetCalls()
		r.start()
		var got answer
		testenv.Eventually(t, "the scan", func() bool {
			got = r.symbolicate(stackOf(dsym.id, dsym.starts...))
			return got.Complete
		})
		dsym.check(t, got)
		r.stop()
		wholeReads := 0
		for _, call := range s3.Calls() {
			if call.Method != http.MethodGet && call.Method != http.MethodHead || restarted && call.Is(http.MethodGet, key) {
				t.Errorf("restarted: %v; it made the call %+v", restarted, call)
			}
			if call.Is(http.MethodGet, key) && strings.HasPrefix(call.Range, "bytes=0-") {
				wholeReads++
			}
		}
		if wholeReads > 2 { // a look at its head, and the download
			t.Errorf("the zip was begun %d times", wholeReads)
		}
	}
}
