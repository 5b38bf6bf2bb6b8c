package stored

import (
	"strings"

	"symbolserver/internal/object"
)

// richness returns what an image of size bytes offers, the weightiest measure
// first, for slices.Compare. It ignores signatures and compression, so a file
// that was only signed again is its original's equal.
func richness(image object.Image, size int64) []int64 {
	h := image.Header()
	var debugBytes int64
	for _, section := range h.Sections {
		if section.Stored && strings.HasPrefix(section.Name, ".debug_") {
			debugBytes += int64(section.Bytes)
		}
	}
	if h.Format == object.Breakpad {
		debugBytes = size
	}
	var debugMap, pointers int64
	if pointing, ok := image.(interface{ Companions() []object.Companion }); ok {
		for _, companion := range pointing.Companions() {
			if pointers++; companion.Role == object.ObjectFile {
				debugMap++
			}
		}
	}
	var symbols int64
	if table, _ := image.Symbols(); table != nil {
		symbols = int64(len(table.Code))
	}
	return []int64{
		int64(h.Has & object.HasLines), debugBytes, debugMap, symbols,
		int64(h.Has & object.HasUnwind), pointers, -int64(len(h.Warnings)),
	}
}
