package store

import (
	"context"
)

// Open opens a folder. It creates nothing until the first write.
func Open(_ context.Context, location string) (Store, error) {
	return openFolder(location)
}
