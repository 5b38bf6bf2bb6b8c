package swift

import (
	"strings"
	"unicode/utf8"
)

// maxWords is how many words a symbol can refer back to: one for each letter.
const maxWords = 26

func (p *parser) identifier() *node {
	var text string
	switch {
	case !p.accept('0'):
		text = p.literal()
	case p.accept('0'):
		size := p.natural()
		p.accept('_')
		text = decodePunycode(p.take(size))
	default:
		text = p.identifierFromWords()
	}
	require(text != "")
	return p.word(kindIdentifier, text)
}

// literal reads text that follows its length, and notes the words in it.
func (p *parser) literal() string {
	text := p.take(p.natural())
	start := -1
	for i := 0; i <= len(text) && len(p.words) < maxWords; i++ {
		outside := i == len(text) || text[i] == '_'
		if start >= 0 && (outside || isUpper(text[i]) && !isUpper(text[i-1])) {
			if i-start > 1 {
				p.words = append(p.words, text[start:i])
			}
			start = -1
		}
		if start < 0 && !outside && !isDigit(text[i]) {
			start = i
		}
	}
	return text
}

// identifierFromWords reads literals mixed with letters that stand for earlier
// words. The last such letter is a capital; a literal or "0" follows it.
func (p *parser) identifierFromWords() string {
	var room [128]byte
	text := room[:0]
	for last := false; !last; {
		switch c := p.peek(); {
		case isLower(c):
			text = append(text, p.earlierWord(p.next()-'a')...)
		case isUpper(c):
			text = append(text, p.earlierWord(p.next()-'A')...)
			if last = true; !p.accept('0') {
				text = append(text, p.literal()...)
			}
		default:
			if last = p.accept('0'); !last {
				text = append(text, p.literal()...)
			}
		}
		require(p.spelt+len(text) <= maxText)
	}
	p.spelt += len(text)
	return string(text)
}

func (p *parser) earlierWord(index byte) string {
	require(int(index) < len(p.words))
	return p.words[index]
}

var fixities = map[byte]string{'i': " infix", 'p': " prefix", 'P': " postfix"}

// operatorName reads the fixity that makes the last identifier an operator.
func (p *parser) operatorName() *node {
	return p.word(kindSpecialName, p.spellOperator(p.pop(kindIdentifier).text)+p.code(fixities))
}

func (p *parser) spellOperator(letters string) string {
	const codes, characters = "acdeglmnopqrstxz", "&@/=><*!|+?%-~^."
	p.spelt += len(letters)
	require(p.spelt <= maxText)
	text := []byte(letters)
	for i, c := range text {
		if c < utf8.RuneSelf {
			at := strings.IndexByte(codes, c)
			require(at >= 0)
			text[i] = characters[at]
		}
	}
	return string(text)
}

// specialName reads what follows "L": the ways to tell apart declarations of one name.
func (p *parser) specialName() *node {
	switch c := p.peek(); {
	case p.accept('L'):
		p.pop(kindIdentifier)
		return p.phrase(kindSpecialName, "%0", p.pop(anyName))
	case p.accept('l'):
		p.pop(kindIdentifier)
		return p.hidden(kindFile)
	case 'a' <= c && c <= 'j' || 'A' <= c && c <= 'J':
		return p.phrase(kindSpecialName, "related decl '%0' for %1", p.word(kindPart, p.take(1)), p.pop(anyName))
	}
	return p.phrase(kindSpecialName, "%0 #%1", p.pop(anyName), p.numeral(p.index()+1)).with(local)
}
