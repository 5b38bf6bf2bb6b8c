package report

import (
	"strings"
)

// appleStyle is the frame line of text reports, backtrace_symbols and callStackSymbols:
//
//	1   UIKitCore   0x00000001b81d6948 0x1b7609000 + 12376392
//	5   App         0x0000000104130e78 -[Cart total] + 28 (Cart.m:41)
var appleStyle = &lineStyle{
	parse:    parseAppleFrame,
	describe: func(c call, text string, f *frameLine) string { return spaceAfter(text[:f.from]) + c.appleText() },
}

func (c *call) appleText() string { return c.withOffset(" + ") + wrap(" (", c.shortPosition(), ")") }

// spaceAfter returns a space, unless text ends with a blank.
func spaceAfter(text string) string {
	if strings.TrimRight(text, blanks) != text {
		return ""
	}
	return " "
}

// appleFrameStart anchors on the address, since an image's name may hold anything.
var appleFrameStart = lazyPattern(`(?:^|[\s"(\]:|])(\d{1,6})\s+(\S.*?)\s+(0x[0-9a-fA-F]{1,16})(?:\s+|$)`)

func parseAppleFrame(text string) (frameLine, bool) {
	if !strings.Contains(text, "0x") {
		return frameLine{}, false
	}
	m := appleFrameStart().FindStringSubmatchIndex(text)
	if m == nil {
		return frameLine{}, false
	}
	f := frameLine{from: m[1], digits: m[7] - m[6] - len("0x")}
	f.index, f.image = splitLabel(text[m[2]:m[5]])
	f.address, _ = parseNumber(text[m[6]:m[7]])
	text = f.endAt(text, f.from)
	f.to = len(text)
	f.readAppleRemark(text[f.from:])
	return f, true
}

// paddedIndex is a frame's index where a logger's own numbers come before it.
var paddedIndex = lazyPattern(`^.*(?:^|[\s"(\]:|])(\d{1,2}\s\s+\S.*|\d{3}\s+\S.*)$`)

// splitLabel splits "12  My App" into the index and the image.
func splitLabel(text string) (int, string) {
	index, label := cutField(text)
	if strings.ContainsAny(label, "0123456789") && strings.ContainsAny(label, blanks) {
		if m := paddedIndex().FindStringSubmatch(text); m != nil {
			index, label = cutField(m[1])
		}
	}
	n, _ := parseNumber(index)
	return int(n), label
}

// readAppleRemark reads what follows the address.
func (f *frameLine) readAppleRemark(remark string) {
	rest, extra := remark, ""
	if before, inside, ok := cutParentheses(rest); ok && len(before)+len(inside)+2 < len(rest) {
		switch {
		case isPosition(inside):
			rest, f.hasSource = before, true
		case inside == ":-1":
			rest = before
		case strings.HasPrefix(before, "0x"): // KSCrash: 0x8000 + 30425 (main + 101)
			rest, extra = before, inside
		}
	}
	name, offset, hasOffset := cutOffset(rest)
	name, _, _ = strings.Cut(name, " (in ") // atos
	f.number, f.hasNumber = offset, hasOffset
	if f.function = ownName(name, f.image); f.function != "" {
		f.remark = remark
		return
	}
	if load := f.address - offset; hasOffset && offset <= f.address && load%pageSize == 0 && name != "<redacted>" {
		f.load = load
	}
	if isUUID(name) {
		f.id = name
	}
	name, _, _ = cutOffset(extra)
	if f.function = ownName(name, f.image); f.function != "" {
		f.remark = extra
	}
}
