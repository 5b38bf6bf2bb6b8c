package macho

import (
	"bytes"
	"encoding/binary"

	"symbolserver/internal/cursor"
	"symbolserver/internal/object"
)

const (
	relocationSize      = 8
	relocationScattered = 1 << 31
	relocationAdd       = 0 // the same number on every architecture
)

// relocationSubtract is the type that takes a symbol's address away.
var relocationSubtract = map[object.Arch]uint32{object.AMD64: 5, object.ARM64: 1, object.ARM6432: 1}

// relocate returns an object's debug section with every address as the object
// itself lays them out. Most are so already: only a relocation against a
// symbol, rather than a section, leaves the address out.
func (f *File) relocate(s *section) ([]byte, error) {
	data, copied := s.data, false
	subtract, canSubtract := relocationSubtract[f.header.Arch.Family()]
	c := cursor.New("relocations", s.relocations)
	for c.Remaining() > 0 {
		offset, info := c.U32(), c.U32()
		number, width, bySymbol, kind := int(info&0xffffff), 1<<(info>>25&3), info>>27&1 != 0, info>>28
		if offset&relocationScattered != 0 || !bySymbol {
			continue
		}
		if !copied {
			data, copied = bytes.Clone(data), true
		}
		field, ok := cursor.Slice(data, uint64(offset), uint64(width))
		switch {
		case !ok || number >= f.symbolCount():
			c.Failf("a relocation of byte %#x by symbol %d is out of range", offset, number)
		case kind == relocationAdd:
			add(field, f.symbol(number).value)
		case kind == subtract && canSubtract:
			add(field, -f.symbol(number).value)
		default:
			c.Failf("relocation type %d is %w in a debug section", kind, object.ErrUnsupported)
		}
	}
	return data, c.Err()
}

// add adds to a little-endian number of up to eight bytes.
func add(field []byte, amount uint64) {
	var wide [8]byte
	copy(wide[:], field)
	binary.LittleEndian.PutUint64(wide[:], binary.LittleEndian.Uint64(wide[:])+amount)
	copy(field, wide[:])
}
