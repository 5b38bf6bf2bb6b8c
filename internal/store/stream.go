package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/sync/errgroup"
)

const (
	toTheEnd      = math.MaxInt64
	unknownSize   = -1
	parallelParts = 4
)

// partSize is how much of a large object one request carries.
var partSize int64 = 16 << 20

var errReplaced = errors.New("it was replaced while it was being read")

// remote is a store across a network.
type remote interface {
	// get asks for the bytes from start up to end. A server may send the whole object instead.
	get(ctx context.Context, key string, start, end int64) (*reply, error)
	// name is an object's address, without secrets.
	name(key string) string
}

// reply is a part of an object, on its way.
type reply struct {
	io.ReadCloser
	Info          // of the whole object
	partial bool  // otherwise the body is the whole object
	start   int64 // where the body begins
}

// rangeHeader is empty for the whole object.
func rangeHeader(start, end int64) string {
	switch {
	case end != toTheEnd:
		return fmt.Sprintf("bytes=%d-%d", start, end-1)
	case start > 0:
		return fmt.Sprintf("bytes=%d-", start)
	}
	return ""
}

// readContentRange fills in what a Content-Range header says, if there is one.
func (r *reply) readContentRange(header string) error {
	if r.partial = header != ""; !r.partial {
		return nil
	}
	var last int64
	if _, err := fmt.Sscanf(header, "bytes %d-%d/%d", &r.start, &last, &r.Size); err != nil || r.start < 0 || r.Size <= last {
		r.Close()
		return fmt.Errorf("the reply has the unusable Content-Range %.60q", header)
	}
	return nil
}

// stream reads a range of one version of an object, and carries on where a broken connection left off.
type stream struct {
	ctx      context.Context
	from     remote
	info     Info
	at, end  int64
	body     io.ReadCloser // nil until it is needed
	failures int
}

func (s *stream) connect() error {
	r, err := s.from.get(s.ctx, s.info.Key, s.at, s.end)
	if errors.Is(err, ErrNotFound) { // which must not pass for "there never was one"
		return fmt.Errorf("%s: it was deleted while it was being read", s.from.name(s.info.Key))
	}
	if err != nil {
		return err
	}
	return s.accept(r)
}

func (s *stream) accept(r *reply) (err error) {
	switch {
	case r.Version != s.info.Version || r.Size != s.info.Size && min(r.Size, s.info.Size) != unknownSize:
		err = errReplaced
	case r.start > s.at:
		err = errors.New("the reply has the wrong range")
	default:
		_, err = io.CopyN(io.Discard, r, s.at-r.start)
	}
	if err != nil {
		r.Close()
		return fmt.Errorf("%s: %w", s.from.name(s.info.Key), err)
	}
	s.body = r
	return nil
}

func (s *stream) Read(p []byte) (int, error) {
	for s.at < s.end {
		if s.body == nil {
			if err := s.connect(); err != nil {
				return 0, readError{err, s.ctx.Err()}
			}
		}
		n, err := s.body.Read(p[:min(int64(len(p)), s.end-s.at)])
		s.at += int64(n)
		if err == nil || s.at == s.end {
			return n, nil
		}
		s.close()
		if errors.Is(err, io.EOF) {
			if s.end == toTheEnd {
				s.end = s.at
				return n, io.EOF
			}
			err = io.ErrUnexpectedEOF
		}
		if s.failures++; s.failures >= attempts || s.ctx.Err() != nil {
			err = fmt.Errorf("%s: the transfer broke off at byte %d: %w", s.from.name(s.info.Key), s.at, err)
			return n, readError{err, s.ctx.Err()}
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, io.EOF
}

func (s *stream) close() {
	if s.body != nil {
		s.body.Close()
		s.body = nil
	}
}

// readError hides its cause from errors.Is: a decoder would take a connection's EOF for a damaged file.
type readError struct{ cause, canceled error }

func (e readError) Error() string { return e.cause.Error() }
func (e readError) Unwrap() error { return e.canceled }

// download copies an object in parts of the given size, or in one if that is toTheEnd.
func download(ctx context.Context, from remote, key string, to io.WriterAt, part int64) (Info, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first, err := from.get(ctx, key, 0, part)
	if err != nil {
		return Info{}, err
	}
	info := first.Info
	head := &stream{ctx: ctx, from: from, info: info, end: info.Size}
	if first.partial {
		head.end = min(part, info.Size)
	} else if info.Size == unknownSize {
		head.end = toTheEnd
	}
	if err := head.accept(first); err != nil {
		return Info{}, err
	}

	parts, partsCtx := errgroup.WithContext(ctx)
	context.AfterFunc(partsCtx, cancel)
	parts.SetLimit(parallelParts)
	fetch := func(s *stream) {
		parts.Go(func() error {
			defer s.close()
			_, err := io.CopyBuffer(io.NewOffsetWriter(to, s.at), s, make([]byte, min(s.end-s.at, 256<<10)+1))
			return err
		})
	}
	next := head.end
	fetch(head)
	for ; next < info.Size; next += part {
		fetch(&stream{ctx: ctx, from: from, info: info, at: next, end: min(next+part, info.Size)})
		if ctx.Err() != nil {
			break // that part will report it
		}
	}
	if err := parts.Wait(); err != nil {
		return Info{}, err
	}
	info.Size = max(info.Size, head.at)
	return info, nil
}
