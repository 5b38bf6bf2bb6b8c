package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// watchdog ends a call in which no byte has moved for a while. A limit on the
// whole call would fail every large file on a slow link.
type watchdog struct {
	next  http.RoundTripper
	stall time.Duration
}

func (w watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	if w.stall == 0 {
		return w.next.RoundTrip(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(w.stall, func() { cancel(fmt.Errorf("nothing moved for %v", w.stall)) })
	moved := func() { timer.Reset(w.stall) }
	finish := func() { timer.Stop(); cancel(nil) }

	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, moved, func() {}}
	}
	reply, err := w.next.RoundTrip(request)
	if err != nil {
		finish()
		return nil, err
	}
	reply.Body = watchedBody{reply.Body, moved, finish}
	return reply, nil
}

type watchedBody struct {
	io.ReadCloser
	moved, closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.moved()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
