package scan

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"

	"symbolserver/internal/catalog/fetch"
	"symbolserver/internal/store"
	"symbolserver/internal/unpack"
)

// examined is what a scan learnt about one version of an object. It never changes.
type examined struct {
	store.Info
	Outside bool
	Entries []unpack.Entry // those of use, and the faulty
}

func (s *Source) memoryKey() string {
	if s.Bucket != nil {
		return fmt.Sprintf("scan %s %s", fetch.Generation, s.Name)
	}
	return fmt.Sprintf("scan %s %q", fetch.Generation, s.Paths)
}

// recall returns what an earlier run learnt. A memory that is absent or damaged only costs time.
func (s *Source) recall() map[string]*examined {
	known := map[string]*examined{}
	entry, ok := s.Fetcher.Disk.Get(s.memoryKey())
	if !ok {
		return known
	}
	defer entry.Release()
	content, err := gzip.NewReader(io.NewSectionReader(entry, 0, entry.Size()))
	if err != nil {
		return known
	}
	var objects []*examined
	if gob.NewDecoder(content).Decode(&objects) != nil {
		return known
	}
	if _, err := io.Copy(io.Discard, content); err != nil { // the checksum is at the end
		return known
	}
	for _, o := range objects {
		known[o.Key] = o
	}
	return known
}

func (s *Source) remember() {
	entry, err := s.Fetcher.Disk.Put(s.memoryKey(), func(file *os.File) error {
		buffered := bufio.NewWriter(file)
		content, _ := gzip.NewWriterLevel(buffered, gzip.NoCompression) // for its checksum
		if err := gob.NewEncoder(content).Encode(slices.Collect(maps.Values(s.known))); err != nil {
			return err
		}
		if err := content.Close(); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if err != nil {
		s.Log.Debug("cannot save a scan", "source", s.Name, "error", err)
		return
	}
	entry.Release()
}
