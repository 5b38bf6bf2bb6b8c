package storetest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"
)

// Fault answers a request in place of the store.
type Fault func(Exchange)

// Exchange is a request that a Fault has to deal with.
type Exchange struct {
	Call
	Writer  http.ResponseWriter
	Request *http.Request
	Healed  <-chan struct{} // closed when the fault ends
	backend http.Handler
}

// Pass lets the store answer.
func (e Exchange) Pass() { e.backend.ServeHTTP(e.Writer, e.Request) }

// relayHead gets the store's answer, sends its head and returns its body.
func (e Exchange) relayHead() []byte {
	recorded := httptest.NewRecorder()
	e.backend.ServeHTTP(recorded, e.Request)
	maps.Copy(e.Writer.Header(), recorded.Header())
	if e.Method != http.MethodHead {
		e.Writer.Header().Set("Content-Length", strconv.Itoa(recorded.Body.Len()))
	}
	e.Writer.WriteHeader(recorded.Code)
	return recorded.Body.Bytes()
}

func (e Exchange) send(data []byte) {
	_, _ = e.Writer.Write(data)
	_ = http.NewResponseController(e.Writer).Flush()
}

// wait returns when timeout fires or the fault ends, and drops the request if its client leaves.
func (e Exchange) wait(timeout <-chan time.Time) {
	select {
	case <-timeout:
	case <-e.Healed:
	case <-e.Request.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

// Only confines fault to the calls that Call.Is selects.
func Only(method, part string, fault Fault) Fault {
	return func(e Exchange) {
		if e.Is(method, part) {
			fault(e)
		} else {
			e.Pass()
		}
	}
}

// Down drops every connection.
func Down() Fault { return func(Exchange) { panic(http.ErrAbortHandler) } }

// Hang holds every request until the fault ends.
func Hang() Fault {
	return func(e Exchange) {
		body, _ := io.ReadAll(e.Request.Body) // only then is a client's leaving noticed
		e.Request.Body = io.NopCloser(bytes.NewReader(body))
		e.wait(nil)
		e.Pass()
	}
}

// Refuse answers with an S3 error, such as 403 AccessDenied. Like some real
// ones, its message quotes the request's credentials.
func Refuse(status int, code string) Fault {
	return func(e Exchange) {
		_, _ = io.Copy(io.Discard, e.Request.Body)
		e.Writer.Header().Set("Content-Type", "application/xml")
		e.Writer.WriteHeader(status)
		fmt.Fprintf(e.Writer, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, e.Request.Header.Get("Authorization"))
	}
}

// CutBody sends the first half of each reply, and drops the connection.
func CutBody() Fault {
	return func(e Exchange) {
		if body := e.relayHead(); len(body) > 0 {
			e.send(body[:len(body)/2])
			panic(http.ErrAbortHandler)
		}
	}
}

// StallBody sends the first half of each reply, and the rest when the fault ends.
func StallBody() Fault {
	return func(e Exchange) {
		if body := e.relayHead(); len(body) > 0 {
			e.send(body[:len(body)/2])
			e.wait(nil)
			e.send(body[len(body)/2:])
		}
	}
}

// Trickle sends each reply's body in so many pieces, with a pause before each.
func Trickle(pieces int, pause time.Duration) Fault {
	return func(e Exchange) {
		body := e.relayHead()
		for i := 0; i < pieces && len(body) > 0; i++ {
			e.wait(time.After(pause))
			e.send(body[i*len(body)/pieces : (i+1)*len(body)/pieces])
		}
	}
}
