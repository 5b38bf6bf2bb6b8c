package unpack

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"symbolserver/internal/diskcache"
	"symbolserver/internal/unpack/unpacktest"
)

// withWindow compresses data, and makes the frame's header ask for a window of 2^bits bytes (RFC 8878 §3.1.1.1.2).
func withWindow(t *testing.T, data []byte, bits byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithSingleSegment(false), zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	frame := encoder.EncodeAll(data, nil)
	frame[5] = (bits - 10) << 3
	return frame
}

func TestLargeZstdWindowsTakeTurns(t *testing.T) {
	disk, err := diskcache.Open(t.TempDir(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	binary := unpacktest.Fixture(t, "macho/arm64")
	found := func(ctx context.Context, member []byte) (bool, error) {
		tree, err := Read(ctx, "", bytes.NewReader(unpacktest.Files{"a": member}.Zip(t)), Options{Disk: disk})
		if err != nil {
			return false, err
		}
		defer tree.Close()
		return len(tree.Files) == 1, nil
	}
	nested := withWindow(t, withWindow(t, binary, 24), 24)

	largeWindowTurn <- struct{}{}
	if ok, err := found(t.Context(), withWindow(t, binary, 23)); !ok {
		t.Errorf("a usual window: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := found(ctx, nested); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("out of turn: %v", err)
	}
	<-largeWindowTurn

	if ok, err := found(t.Context(), nested); !ok {
		t.Errorf("in turn: %v", err)
	}
	if ok, err := found(t.Context(), withWindow(t, binary, 28)); ok || err != nil {
		t.Errorf("past the limit: found is %v, error %v", ok, err)
	}
}
