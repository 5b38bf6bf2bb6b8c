package demangle

import (
	"bufio"
	"errors"
	"io"
)

// Filter copies r to w with each mangled name made readable, as c++filt does.
// What has been read is written before waiting for more, so it serves in a pipeline.
func Filter(w io.Writer, r io.Reader) error {
	in, out := bufio.NewReader(r), bufio.NewWriter(w)
	var word []byte
	for {
		if in.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		c, err := in.ReadByte()
		if err == nil && inSymbol(c) && len(word) <= maxSymbol {
			word = append(word, c)
			continue
		}
		out.WriteString(Name(string(word)))
		word = word[:0]
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return errors.Join(err, out.Flush())
		}
		out.WriteByte(c)
	}
}

func inSymbol(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c == '.'
}
