package diskcache

import (
	"fmt"
	"os"
	"sync"
	"time"

	"symbolserver/internal/tempfile"
)

// growthCheck is how often room is made for a temporary file as it grows.
const growthCheck = 200 * time.Millisecond

// Temp is a temporary file that counts towards the budget: entries are evicted
// to make room for it. It is never refused for its size.
type Temp struct {
	*os.File
	cache *Cache

	mu    sync.Mutex
	watch *time.Timer // nil once it is closed or kept
}

// Temp makes an empty temporary file.
func (c *Cache) Temp() (*Temp, error) {
	if err := c.makeFolder(); err != nil {
		return nil, fmt.Errorf("writing to the disk cache: %w", err)
	}
	f, err := tempfile.Create(c.partial)
	if err != nil {
		return nil, fmt.Errorf("writing to the disk cache: %w", err)
	}
	t := &Temp{File: f, cache: c}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watch = time.AfterFunc(growthCheck, t.makeRoom)
	return t, nil
}

func (t *Temp) makeRoom() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watch != nil {
		t.cache.trim()
		t.watch.Reset(growthCheck)
	}
}

// finish reports whether the file was still this Temp's to dispose of.
func (t *Temp) finish() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watch == nil {
		return false
	}
	t.watch.Stop()
	t.watch = nil
	return true
}

// Close removes the file, unless it was kept. Closing it again does nothing.
func (t *Temp) Close() error {
	if !t.finish() {
		return nil
	}
	defer t.cache.trim()
	return tempfile.Discard(t.File)
}

// Keep turns the file into the pinned entry for key.
func (t *Temp) Keep(key string) (*Entry, error) {
	if !t.finish() {
		return nil, os.ErrClosed
	}
	c, path := t.cache, t.cache.path(key)
	info, err := t.Stat()
	if err == nil {
		c.account(c.budget, func() int64 {
			replaced := footprintOf(path)
			if err = os.Rename(t.Name(), path); err != nil {
				return 0
			}
			return Footprint(info.Size()) - replaced
		})
	}
	if err != nil {
		_ = tempfile.Discard(t.File)
		return nil, fmt.Errorf("writing to the disk cache: %w", err)
	}
	return &Entry{cache: c, file: t.File, path: path, size: info.Size()}, nil
}
