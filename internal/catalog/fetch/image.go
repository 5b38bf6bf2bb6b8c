package fetch

import (
	"errors"
	"fmt"

	"symbolserver/internal/mapfile"
	"symbolserver/internal/object"
	"symbolserver/internal/objfile"
)

// Extent is a part of an object's content. The zero Extent is all of it.
type Extent struct{ Offset, Size int64 }

// Part returns the bytes of an extent.
func (c *Content) Part(e Extent) ([]byte, error) {
	if e == (Extent{}) {
		return c.Bytes, nil
	}
	if e.Offset+e.Size > int64(len(c.Bytes)) {
		return nil, errors.New("it is shorter than when it was scanned")
	}
	return c.Bytes[e.Offset:][:e.Size:e.Size], nil
}

// Image opens the image in an extent that is wanted. A file under another's key is an error.
func (c *Content) Image(e Extent, wanted func(*object.Header) bool) (found objfile.Slice, data []byte, err error) {
	if data, err = c.Part(e); err != nil {
		return found, nil, err
	}
	err = mapfile.Guard(func() error {
		slices, err := objfile.Open(data)
		for _, slice := range slices {
			if wanted(slice.Header()) {
				found, data = slice, data[slice.Offset:][:slice.Size:slice.Size]
				return nil
			}
		}
		if err != nil {
			return err
		}
		return fmt.Errorf("it is another module's file, with the id %q", slices[0].Header().DebugID)
	})
	return found, data, err
}
