package index

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
)

// rows collects a table before it is written. It grows by chunks, so that a
// large table is never copied.
type rows[T uint32 | uint64] struct {
	chunks  [][]T
	last    []T
	count   int
	columns int
}

const rowsPerChunk = 4096

// add appends a row. Every row of a table has the same number of values.
func (r *rows[T]) add(values ...T) {
	if len(r.last) == cap(r.last) {
		if r.last != nil {
			r.chunks = append(r.chunks, r.last)
		}
		r.columns = len(values)
		r.last = make([]T, 0, rowsPerChunk*len(values))
	}
	r.last = append(r.last, values...)
	r.count++
}

// writer streams an index. Tables are numbered in the order of writing.
type writer struct {
	to        io.Writer
	buf       []byte // starts at a block boundary
	flushed   uint64
	checksums []byte
	directory []byte
	tables    uint32
	err       error
}

const flushSize = 256 << 10

func newWriter(to io.Writer, k kind) *writer {
	w := &writer{to: to, buf: make([]byte, 0, flushSize+9*maxColumns+2*padding)}
	w.buf = append(w.buf, magic...)
	w.buf = binary.LittleEndian.AppendUint32(w.buf, Version)
	w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(k))
	return w
}

func (w *writer) offset() uint64 { return w.flushed + uint64(len(w.buf)) }

func (w *writer) listTable(offset, rowCount uint64, widths []uint8) {
	w.tables++
	w.directory = binary.LittleEndian.AppendUint64(w.directory, offset)
	w.directory = binary.LittleEndian.AppendUint64(w.directory, rowCount)
	w.directory = append(append(w.directory, uint8(len(widths))), widths...)
}

// blob writes the pieces as one table of single bytes.
func (w *writer) blob(pieces ...string) {
	start := w.offset()
	for _, piece := range pieces {
		w.write(piece)
	}
	w.endBlob(start)
}

// endBlob lists what has been written since an offset as a table of single bytes.
func (w *writer) endBlob(start uint64) { w.listTable(start, w.offset()-start, []uint8{8}) }

func (w *writer) write(piece string) {
	for len(piece) > 0 {
		n := min(len(piece), flushSize-len(w.buf))
		w.buf, piece = append(w.buf, piece[:n]...), piece[n:]
		if len(w.buf) == flushSize {
			w.flush(flushSize)
		}
	}
}

// writeRows writes r as the next table, and empties it.
func writeRows[T uint32 | uint64](w *writer, r *rows[T]) {
	chunks := append(r.chunks, r.last)
	widths := columnWidths(chunks, r.columns)
	w.listTable(w.offset(), uint64(r.count), widths)
	words, stride := planWords(widths)
	for _, chunk := range chunks {
		for len(chunk) > 0 {
			n := min(len(chunk)/r.columns, (flushSize-len(w.buf))/max(stride, 1)+1)
			packRows(w.buf[len(w.buf):cap(w.buf)], chunk[:n*r.columns], r.columns, words, stride)
			if chunk, w.buf = chunk[n*r.columns:], w.buf[:len(w.buf)+n*stride]; len(w.buf) >= flushSize {
				w.flush(flushSize)
			}
		}
	}
	*r = rows[T]{}
}

// word is the columns that go into one eight-byte store.
type word struct {
	offset int
	keep   uint64 // the bits of its first byte that the word before it holds
	fields []field
}

type field struct{ column, shift uint8 }

func planWords(widths []uint8) (words []word, stride int) {
	var bit uint64
	for column, width := range widths {
		if bit = placeColumn(bit, width); width == 0 {
			continue
		}
		if len(words) == 0 || int(bit)+int(width) > 8*words[len(words)-1].offset+64 {
			words = append(words, word{offset: int(bit / 8), keep: 1<<(bit%8) - 1})
		}
		last := &words[len(words)-1]
		last.fields = append(last.fields, field{uint8(column), uint8(int(bit) - 8*last.offset)})
		bit += uint64(width)
	}
	return words, int(bit+7) / 8
}

func packRows[T uint32 | uint64](to []byte, values []T, columns int, words []word, stride int) {
	for ; len(values) > 0; values, to = values[columns:], to[stride:] {
		for i := range words {
			w := &words[i]
			packed := uint64(to[w.offset]) & w.keep
			for _, f := range w.fields {
				packed |= uint64(values[f.column]) << (f.shift % 64)
			}
			binary.LittleEndian.PutUint64(to[w.offset:], packed)
		}
	}
}

func columnWidths[T uint32 | uint64](chunks [][]T, columns int) []uint8 {
	widths := make([]uint8, columns)
	for _, chunk := range chunks {
		for column := range widths {
			var used T
			for i := column; i < len(chunk); i += columns {
				used |= chunk[i]
			}
			widths[column] = max(widths[column], uint8(bits.Len64(uint64(used))))
		}
	}
	return widths
}

func (w *writer) flush(n int) {
	for at := 0; at < n; at += blockSize {
		sum := crc32.Checksum(w.buf[at:min(at+blockSize, n)], castagnoli)
		w.checksums = binary.LittleEndian.AppendUint32(w.checksums, sum)
	}
	if w.err == nil {
		_, w.err = w.to.Write(w.buf[:n])
	}
	w.flushed += uint64(n)
	w.buf = w.buf[:copy(w.buf, w.buf[n:])]
}

// finish writes meta and all that follows it, and returns the first error.
func (w *writer) finish(meta *Meta) error {
	w.meta(meta)
	w.buf = append(w.buf, make([]byte, padding)...)
	w.flush(len(w.buf))
	tail := binary.LittleEndian.AppendUint32(nil, w.tables)
	tail = append(append(tail, w.directory...), w.checksums...)
	sum := crc32.Checksum(tail, castagnoli)
	tail = binary.LittleEndian.AppendUint64(tail, w.flushed)
	tail = binary.LittleEndian.AppendUint32(tail, sum)
	if w.err == nil {
		_, w.err = w.to.Write(tail)
	}
	return w.err
}
