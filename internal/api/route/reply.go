package route

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"symbolserver/internal/mapfile"
)

// A reply pins the modules that it reads, so its reader must keep up: it has
// the timeout, and a second more for each leastRate bytes that it takes.
const (
	leastRate  = 64 << 10
	writePiece = 256 << 10
)

// Header returns the reply's headers.
func (c *Call) Header() http.Header { return c.writer.Header() }

// Status returns the status that was sent, or 0 if the reply has not begun.
func (c *Call) Status() int { return c.status }

// Written returns how many bytes of the reply's body were sent.
func (c *Call) Written() int64 { return c.written }

// WriteHeader begins the reply.
func (c *Call) WriteHeader(status int) {
	if c.status != 0 {
		return
	}
	c.status, c.firstWrite = status, time.Now()
	if !c.body.ended {
		// Otherwise net/http would wait for the rest of the body before it answered.
		c.Header().Set("Connection", "close")
	}
	c.allowWrite(c.firstWrite)
	c.writer.WriteHeader(status)
}

// Write sends part of the reply. It fails if the reader stalls or is too slow.
func (c *Call) Write(p []byte) (int, error) {
	c.WriteHeader(http.StatusOK)
	sent := 0
	for sent < len(p) {
		if c.written > 0 {
			c.allowWrite(time.Now())
		}
		n, err := c.writer.Write(p[sent:min(sent+writePiece, len(p))])
		sent += n
		c.written += int64(n)
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}

func (c *Call) allowWrite(now time.Time) {
	from := c.firstWrite.Add(time.Duration(c.written/leastRate) * time.Second)
	if now.Before(from) {
		from = now
	}
	_ = c.controller.SetWriteDeadline(from.Add(c.Limits().Timeout)) // a writer with no deadlines has no slow reader
}

// JSON answers 200 with a value.
func (c *Call) JSON(value any) error { return WriteJSON(c, http.StatusOK, "application/json", value) }

// WriteJSON writes a whole reply that is small enough to hold in memory.
func WriteJSON(w http.ResponseWriter, status int, contentType string, value any) error {
	// Names come from users' files, which need not be UTF-8.
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return Errorf(http.StatusInternalServerError, "encoding the reply: %v", err)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)+1))
	w.WriteHeader(status)
	_, err = w.Write(append(data, '\n'))
	return err
}

// ServeBytes answers with a file's bytes, which may be mapped, and honours
// HEAD, ranges and conditions.
func (c *Call) ServeBytes(data []byte, modified time.Time) error {
	c.Header().Set("Content-Type", "application/octet-stream")
	if strings.Contains(c.Request.Header.Get("Range"), ",") {
		// Several ranges would be copied by a goroutine that can outlive the mapping.
		c.Request.Header.Del("Range")
	}
	reply := &contentReply{Call: c}
	err := mapfile.Guard(func() error {
		http.ServeContent(reply, c.Request, "", modified, bytes.NewReader(data))
		return nil
	})
	if err == nil && reply.refused != 0 {
		return Errorf(reply.refused, "the request's range or condition does not fit the file, which has %d bytes", len(data))
	}
	return err
}

// contentReply holds back http.ServeContent's errors, so that they can take the route's shape.
type contentReply struct {
	*Call
	refused int
}

func (r *contentReply) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		r.refused = status
		return
	}
	r.Call.WriteHeader(status)
}

func (r *contentReply) Write(p []byte) (int, error) {
	if r.refused != 0 {
		return len(p), nil
	}
	return r.Call.Write(p)
}
