package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// How long a connection may make no progress. A write, or a symbol server that
// unpacks a package to answer, has more to do before its first byte.
var (
	quickStall = 10 * time.Second
	slowStall  = 30 * time.Second
)

const (
	attempts        = 3
	idleConnections = 64
)

// retryDelay is short, since a request is usually waiting.
func retryDelay(attempt int) time.Duration { return 50 * time.Millisecond << (2 * min(attempt, 3)) }

func tuneTransport(t *http.Transport) {
	t.DisableCompression = true
	t.MaxIdleConnsPerHost = idleConnections
}

type stallError struct{ after time.Duration }

func (e stallError) Error() string { return fmt.Sprintf("nothing was heard for %s", e.after) }
func (stallError) Timeout() bool   { return true }

// stallGuard fails an exchange that stops moving, and lets a slow one take as long as it needs.
type stallGuard struct {
	send        func(*http.Request) (*http.Response, error)
	read, write time.Duration
}

// Do is for the AWS SDK.
func (g stallGuard) Do(request *http.Request) (*http.Response, error) { return g.RoundTrip(request) }

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	w := &watchdog{limit: g.write}
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		w.limit = g.read
	}
	w.ctx, w.cancel = context.WithCancelCause(request.Context())
	w.timer = time.AfterFunc(w.limit, func() { w.cancel(stallError{w.limit}) })
	request = request.WithContext(w.ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, w}
	}
	response, err := g.send(request)
	w.answered.Store(true)
	w.timer.Stop()
	if err != nil {
		defer w.cancel(nil)
		return nil, w.explain(err)
	}
	response.Body = receivedBody{response.Body, w}
	return response, nil
}

type watchdog struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	limit    time.Duration
	timer    *time.Timer
	answered atomic.Bool
}

func (w *watchdog) explain(err error) error {
	if stalled, ok := errors.AsType[stallError](context.Cause(w.ctx)); ok {
		return stalled
	}
	return err
}

type sentBody struct {
	io.ReadCloser
	*watchdog
}

func (b sentBody) Read(p []byte) (int, error) {
	if !b.answered.Load() {
		b.timer.Reset(b.limit)
	}
	return b.ReadCloser.Read(p)
}

// receivedBody is timed only during a Read: a slow consumer is not a stall.
type receivedBody struct {
	io.ReadCloser
	*watchdog
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		err = b.explain(err)
	}
	return n, err
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
