package api_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"symbolserver/internal/api"
	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

func TestColdRequestsStarveNeitherWarmOnesNorProbes(t *testing.T) {
	t.Parallel()
	const inFlight = 8
	source := apitest.NewSource(t)
	s := startDemo(t, source.Use, limits(api.Limits{MaxInFlight: inFlight}))
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)
	release := source.Hold()
	defer release()

	replies := make(chan *apitest.Reply, 2*inFlight)
	for i := range 2 * inFlight {
		go func() { replies <- s.Post(symbolicate, unknownRequest(i)) }()
	}
	const waiting = inFlight / 2
	for range 2*inFlight - waiting {
		(<-replies).Want(http.StatusServiceUnavailable).WantHeader("Retry-After", "2")
	}
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)
	s.Get("/healthz").Want(http.StatusOK)
	s.Get("/readyz").Want(http.StatusOK)
	release()
	for range waiting {
		(<-replies).Want(http.StatusOK, `"status":"missing"`)
	}
}

// untilRefused repeats a request until the server has seen the ones that fill it.
func untilRefused(t *testing.T, s *apitest.Server, path, body, flag string) {
	t.Helper()
	testenv.Eventually(t, "a request is refused for "+flag, func() bool {
		reply := s.Post(path, body)
		return reply.Status == http.StatusServiceUnavailable && bytes.Contains(reply.Body, []byte(flag))
	})
}

func TestAFullLaneLeavesTheOthersOpen(t *testing.T) {
	t.Parallel()
	s := startDemo(t, limits(api.Limits{MaxInFlight: 1}))
	upload := beginPost(t, s, "/v1/modules", 1)
	untilRefused(t, s, "/v1/modules", "x", "--max-in-flight")
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)

	lookup := beginPost(t, s, symbolicate, len(demoRequest))
	untilRefused(t, s, symbolicate, demoRequest, "--max-in-flight")
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/v1/modules"} {
		s.Get(path).Want(http.StatusOK)
	}
	upload.send("x")
	upload.want(http.StatusUnprocessableEntity, "")
	lookup.send(demoRequest)
	lookup.want(http.StatusOK, resolved)
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)
}

func TestLargeBodiesShareABudgetThatSmallOnesSkip(t *testing.T) {
	t.Parallel()
	s := startDemo(t, limits(api.Limits{RequestMemory: 1 << 20}))
	large := padded(250_000) // more than the budget, with what may be parsed from it: it runs alone
	first := beginPost(t, s, symbolicate, len(large))
	first.send(large[:len(large)-1])
	untilRefused(t, s, symbolicate, padded(20_000), "--request-memory")
	s.Post(symbolicate, gzipped(t, large)).Want(http.StatusServiceUnavailable, "--request-memory")
	s.Post("/v1/modules", zstded(t, large)).Want(http.StatusServiceUnavailable, "--request-memory")
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)
	first.send(" ")
	first.want(http.StatusOK, resolved)
	for _, header := range []string{"", chunked} {
		s.Post(symbolicate, large, header).Want(http.StatusOK, resolved)
	}
}

func TestATerseBodyCountsForWhatIsParsedFromIt(t *testing.T) {
	t.Parallel()
	s := startDemo(t, limits(api.Limits{RequestMemory: 1 << 20}))
	const size = 100_000 // two of this size just fit
	beginPost(t, s, symbolicate, size).send(padded(size - 1))
	untilRefused(t, s, symbolicate, strings.Repeat("a 0x1\n\n", size/7), "--request-memory")
	s.Post(symbolicate, padded(size)).Want(http.StatusOK, resolved)
}

func TestShutdownFailsReadinessAndThenDrains(t *testing.T) {
	t.Parallel()
	s := startDemo(t, func(c *apitest.Config) { c.API.DrainDelay = time.Second })
	inFlight := beginPost(t, s, symbolicate, len(demoRequest))
	s.Get("/readyz").Want(http.StatusOK)

	var stopping sync.WaitGroup
	stopping.Go(s.Stop)
	defer stopping.Wait()
	testenv.Eventually(t, "shutdown begins", func() bool { return strings.Contains(s.Log(), "shutting down") })
	s.Get("/readyz").Want(http.StatusServiceUnavailable)
	s.Get("/healthz").Want(http.StatusOK)
	testenv.Eventually(t, "the listener closes", func() bool {
		response, err := s.Client.Head(s.URL + "/healthz")
		return err != nil || response.Body.Close() != nil
	})
	inFlight.send(demoRequest)
	inFlight.want(http.StatusOK, resolved)
}
