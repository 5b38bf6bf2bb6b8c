package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// Observed returns s, reporting each call to observe. The operations are stat,
// get, put, delete and list; the results are ok, not_found, conflict, canceled
// and error. What a Reader fetches later is not reported. A Local store stays one.
func Observed(s Store, observe func(operation, result string, took time.Duration)) Store {
	o := observed{s, observe}
	if local, ok := s.(Local); ok {
		return struct {
			Store
			Local
		}{o, local}
	}
	return o
}

type observed struct {
	Store
	observe func(operation, result string, took time.Duration)
}

func (o observed) report(operation string, start time.Time, err *error) {
	result := "error"
	switch {
	case *err == nil:
		result = "ok"
	case errors.Is(*err, ErrNotFound), errors.Is(*err, ErrUnlistable):
		result = "not_found"
	case errors.Is(*err, ErrPrecondition):
		result = "conflict"
	case errors.Is(*err, context.Canceled):
		result = "canceled"
	}
	o.observe(operation, result, time.Since(start))
}

func (o observed) Stat(ctx context.Context, key string) (_ Info, err error) {
	defer o.report("stat", time.Now(), &err)
	return o.Store.Stat(ctx, key)
}

func (o observed) Open(ctx context.Context, key string) (_ Reader, _ Info, err error) {
	defer o.report("get", time.Now(), &err)
	return o.Store.Open(ctx, key)
}

func (o observed) Download(ctx context.Context, key string, to io.WriterAt) (_ Info, err error) {
	defer o.report("get", time.Now(), &err)
	return o.Store.Download(ctx, key, to)
}

func (o observed) Put(ctx context.Context, key string, body io.ReaderAt, size int64, condition Condition) (_ Info, err error) {
	defer o.report("put", time.Now(), &err)
	return o.Store.Put(ctx, key, body, size, condition)
}

func (o observed) Delete(ctx context.Context, key string) (err error) {
	defer o.report("delete", time.Now(), &err)
	return o.Store.Delete(ctx, key)
}

func (o observed) List(ctx context.Context, prefix, startAfter string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		var info Info
		var err error
		start := time.Now()
		defer func() { o.report("list", start, &err) }()
		for info, err = range o.Store.List(ctx, prefix, startAfter) {
			paused := time.Now()
			more := yield(info, err)
			start = start.Add(time.Since(paused)) // the caller's time is not the store's
			if !more {
				return
			}
		}
	}
}
