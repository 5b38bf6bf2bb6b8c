package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"symbolserver/internal/cursor"
)

// Decoder reads a JSON request value by value. It keeps its first error, as a
// *RequestError that names the place, and yields zeros from then on.
type Decoder struct {
	tokens jsontext.Decoder
	input  bytes.Buffer
	body   []byte
	path   []step
	err    error
}

// step is a field's name, or with no name a position in an array.
type step struct {
	field string
	index int
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// NewDecoder starts to read body, which must not change until Close.
func NewDecoder(body []byte) *Decoder {
	d := decoders.Get().(*Decoder)
	d.body, d.input, d.path, d.err = body, *bytes.NewBuffer(body), d.path[:0], nil
	d.tokens.Reset(&d.input, jsontext.AllowInvalidUTF8(true))
	return d
}

// Close checks that nothing follows the value, and returns the first error.
// The decoder must not be used again.
func (d *Decoder) Close() error {
	if d.err == nil {
		if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			d.Failf("more follows the request's closing brace")
		}
	}
	err := d.err
	d.body, d.input = nil, bytes.Buffer{}
	d.tokens.Reset(&d.input)
	clear(d.path[:cap(d.path)])
	decoders.Put(d)
	return err
}

// Fail records err, if it is not nil, at the value being read.
func (d *Decoder) Fail(err error) {
	if err == nil || d.err != nil {
		return
	}
	if _, ok := errors.AsType[*RequestError](err); ok {
		d.err = err
		return
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(d.body[:min(int(syntax.ByteOffset), len(d.body))], []byte("\n"))
		err = fmt.Errorf("bad JSON on line %d: %w", line, syntax.Err)
	}
	var place strings.Builder
	for _, step := range d.path {
		if step.field == "" {
			fmt.Fprintf(&place, "[%d]", step.index)
		} else {
			fmt.Fprintf(&place, ".%.60s", step.field)
		}
	}
	if place.Len() > 0 {
		place.WriteString(": ")
	}
	d.err = &RequestError{Detail: strings.TrimPrefix(place.String(), ".") + err.Error()}
}

// Failf is Fail with a formatted cause.
func (d *Decoder) Failf(format string, args ...any) { d.Fail(fmt.Errorf(format, args...)) }

// Unknown refuses the field being read, since a misspelt one would otherwise pass in silence.
func (d *Decoder) Unknown(known string) { d.Failf("unknown field; the fields here are %s", known) }

// open reads the opening bracket of an object or an array.
func (d *Decoder) open(kind jsontext.Kind, what string) bool {
	if d.err != nil {
		return false
	}
	token, err := d.tokens.ReadToken()
	if d.Fail(err); err == nil && token.Kind() != kind {
		d.Failf("must be %s", what)
	}
	return d.err == nil
}

// closes reads the closing bracket, if it comes next.
func (d *Decoder) closes(kind jsontext.Kind) bool {
	if d.err == nil && d.tokens.PeekKind() != kind {
		return false
	}
	d.skipToken()
	return true
}

func (d *Decoder) skipToken() {
	if d.err == nil {
		_, err := d.tokens.ReadToken()
		d.Fail(err)
	}
}

// Fields reads an object, and yields the name of each field that is not null.
// The loop's body must read the field's value. Names alias the body.
func (d *Decoder) Fields() iter.Seq[string] {
	return func(yield func(string) bool) {
		for ok := d.open('{', "an object"); ok && !d.closes('}'); {
			name := d.Text()
			if d.tokens.PeekKind() == 'n' {
				d.skipToken()
				continue
			}
			d.path = append(d.path, step{field: name})
			ok = d.err == nil && yield(name)
			d.path = d.path[:len(d.path)-1]
		}
	}
}

// Elements reads an array, and yields each position. The loop's body must read the element.
func (d *Decoder) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, ok := 0, d.open('[', "an array"); ok && !d.closes(']'); i++ {
			d.path = append(d.path, step{index: i})
			ok = yield(i)
			d.path = d.path[:len(d.path)-1]
		}
	}
}

// Value returns the next value as it is written, or nil after an error. It aliases the body.
func (d *Decoder) Value() []byte {
	if d.err != nil {
		return nil
	}
	value, err := d.tokens.ReadValue()
	if d.Fail(err); err != nil {
		return nil
	}
	end := int(d.tokens.InputOffset())
	return d.body[end-len(value) : end]
}

// Text reads a string that may alias the body.
func (d *Decoder) Text() string {
	value := d.Value()
	if len(value) == 0 || value[0] != '"' {
		d.Failf("must be a string")
		return ""
	}
	return unquote(value)
}

func unquote(value []byte) string {
	if bytes.IndexByte(value, '\\') < 0 {
		return cursor.String(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // only bad UTF-8 can fail, and it is replaced
	return cursor.String(text)
}

// String reads a string that outlives the body.
func (d *Decoder) String() string { return strings.Clone(d.Text()) }

// Bool reads true or false.
func (d *Decoder) Bool() bool {
	value := string(d.Value())
	if value != "true" && value != "false" {
		d.Failf("must be true or false")
	}
	return value == "true"
}

// Number reads a "0x…" string or an integer, with all 64 bits exact.
func (d *Decoder) Number() uint64 {
	value := d.Value()
	if len(value) > 0 && value[0] == '"' {
		number, err := ParseHex(unquote(value))
		d.Fail(err)
		return number
	}
	number, err := strconv.ParseUint(cursor.String(value), 10, 64)
	if err != nil {
		d.Failf(`%.40s is neither a string such as "0x3f2c" nor a whole number of at most 64 bits`, value)
	}
	return number
}
