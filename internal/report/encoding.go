package report

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// encoding turns a document into UTF-8, and back into exactly the bytes that it
// had. Libraries replace what is ill-formed, so they cannot promise that.
type encoding struct {
	order byteOrder // of UTF-16; nil for UTF-8 and its kin, which need no change
	held  []byte    // the start of a character whose end has not come
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// detectEncoding knows UTF-16 by its mark, or by the zeros beside ASCII.
func detectEncoding(head []byte) encoding {
	head = head[:min(len(head), 512)]
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(head) / 4; {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), zeros[1] > most && zeros[0] < zeros[1]/4+1:
		return encoding{order: binary.LittleEndian}
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}), zeros[0] > most && zeros[1] < zeros[0]/4+1:
		return encoding{order: binary.BigEndian}
	}
	return encoding{}
}

// decode returns the next piece of a document. Half of a surrogate pair takes
// the three bytes that UTF-8 would give it if it were a character.
func (e *encoding) decode(data []byte) string {
	if e.order == nil {
		return string(data)
	}
	if len(e.held) > 0 {
		data = append(e.held, data...)
	}
	text := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		unit := rune(e.order.Uint16(data))
		if !utf16.IsSurrogate(unit) {
			text = utf8.AppendRune(text, unit)
			continue
		}
		if len(data) < 4 {
			break
		}
		if r := utf16.DecodeRune(unit, rune(e.order.Uint16(data[2:]))); r != utf8.RuneError {
			text = utf8.AppendRune(text, r)
			data = data[2:]
		} else {
			text = append(text, 0xed, 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		}
	}
	e.held = bytes.Clone(data)
	return string(text)
}

// write encodes whole characters.
func (e *encoding) write(w io.Writer, text string) error {
	if e.order == nil {
		_, err := io.WriteString(w, text)
		return err
	}
	data := make([]byte, 0, 2*len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 && text[0] == 0xed && len(text) >= 3 {
			r, size = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
		}
		if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
			data, r = e.order.AppendUint16(data, uint16(high)), low
		}
		data = e.order.AppendUint16(data, uint16(r))
		text = text[size:]
	}
	_, err := w.Write(data)
	return err
}

// finish writes the bytes of a last character that was cut short.
func (e *encoding) finish(w io.Writer) error {
	if len(e.held) == 0 {
		return nil
	}
	_, err := w.Write(e.held)
	return err
}
