package swift

import "strings"

// scanner reads the characters and numbers of a symbol.
type scanner struct {
	rest string
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// peek returns the next character, or 0 at the end.
func (s *scanner) peek() byte {
	if s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) take(n int) string {
	require(n <= len(s.rest))
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

func (s *scanner) next() byte { return s.take(1)[0] }

func (s *scanner) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// acceptAny reads the next character if it is in set.
func (s *scanner) acceptAny(set string) bool {
	return strings.IndexByte(set, s.peek()) >= 0 && s.accept(s.peek())
}

// acceptRun reads all the next characters that are in set.
func (s *scanner) acceptRun(set string) string {
	return s.take(len(s.rest) - len(strings.TrimLeft(s.rest, set)))
}

// acceptCode reads the next character if meanings has it, and returns its meaning.
func (s *scanner) acceptCode(meanings map[byte]string) (string, bool) {
	meaning, ok := meanings[s.peek()]
	return meaning, ok && s.accept(s.peek())
}

func (s *scanner) code(meanings map[byte]string) string {
	meaning, ok := s.acceptCode(meanings)
	require(ok)
	return meaning
}

const digits = "0123456789"

func (s *scanner) natural() int {
	require(isDigit(s.peek()))
	n := 0
	for isDigit(s.peek()) {
		n = n*10 + int(s.next()-'0')
		require(n < 1<<30)
	}
	return n
}

// index reads INDEX: "_" is 0, "0_" is 1, and so on.
func (s *scanner) index() int {
	if s.accept('_') {
		return 0
	}
	n := s.natural()
	require(s.accept('_'))
	return n + 1
}

// acceptPair reads the next two characters if one is in first and the other in second.
func (s *scanner) acceptPair(first, second string) bool {
	ahead := *s
	if !ahead.acceptAny(first) || !ahead.acceptAny(second) {
		return false
	}
	*s = ahead
	return true
}
