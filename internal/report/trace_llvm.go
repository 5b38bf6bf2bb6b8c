package report

import (
	"cmp"
	"strings"

	"symbolserver/internal/stack"
)

// LLVM's own traces and its sanitizers' look alike, and mean different things:
//
//	#0 0x0000000109e65c9c (SupportTests+0x100759c9c)
//	#1 0x5601bb9e716d in f /src/a.c:1:2 (/build/app+0x116d) (BuildId: 5f1c)
//	#0 worker a.c:4 (app:arm64+0x100000724)
//
// Both drop the module once they have a line. We keep it, so that the trace can
// still be traced to its build.
var (
	llvmDialect = &dialect{
		lineStyle: lineStyle{parseNumberedFrame, func(c call, _ string, _ *frameLine) string { return c.llvmText() }},
		role:      stack.Caller,
		place: func(f *frameLine, _ *traceImage) (stack.NumberKind, uint64) {
			if isWindowsModule(f.image) {
				return stack.Offset, f.number
			}
			return stack.VMAddr, f.number
		},
	}
	sanitizerDialect = &dialect{
		lineStyle: lineStyle{parseNumberedFrame, func(c call, _ string, f *frameLine) string {
			if f.digits == 0 { // ThreadSanitizer
				return " " + c.Function + " " + cmp.Or(c.fullPosition(), "<null>") + " "
			}
			return " in" + c.llvmText()
		}},
		role:  stack.Exact,
		place: func(f *frameLine, _ *traceImage) (stack.NumberKind, uint64) { return stack.VMAddrOrOffset, f.number },
	}
)

func (c *call) llvmText() string { return " " + c.Function + wrap(" ", c.fullPosition(), "") + " " }

func isWindowsModule(path string) bool {
	path = strings.ToLower(path)
	return strings.HasSuffix(path, ".exe") || strings.HasSuffix(path, ".dll")
}

var (
	numberedStart = lazyPattern(`#(\d{1,6})(?:\s+0x([0-9a-fA-F]{1,16}))?(?:\s|$)`)
	moduleOffset  = lazyPattern(`(?::(\w+))?\+(0x[0-9a-fA-F]{1,16})\)(?:\s+\(BuildId:\s*([0-9a-fA-F]+)\))?`)
	nameOffset    = lazyPattern(`\s*\+\s*(?:0x[0-9a-f]+|\d+)$`)
)

const uuidDigits = 32

func parseNumberedFrame(text string) (frameLine, bool) {
	if !strings.Contains(text, "#") || !strings.Contains(text, "0x") {
		return frameLine{}, false
	}
	f, ok := parseNumberedStart(text)
	if !ok {
		return f, false
	}
	text = f.endAt(text, f.from)
	f.to = len(text)
	if m := moduleOffset().FindStringSubmatchIndex(text[f.from:]); m != nil {
		f.readModule(text, m)
	}
	words := strings.TrimSpace(text[f.from:f.to])
	words, f.saysIn = strings.CutPrefix(words, "in ")
	name, last := cutLast(words, " ")
	if f.hasSource = isPosition(last); !f.hasSource && last != "<null>" {
		if name = words; f.digits == 0 {
			return f, false
		}
	}
	// A line with no module is taken only if it surely is a frame: one that was symbolicated already, and not by gdb.
	if f.image == "" && (f.digits == 0 || strings.HasSuffix(name, " at") || !f.hasSource && words != "(<unknown module>)") {
		return f, false
	}
	if i := strings.Index(name, " /"); i >= 0 && f.hasSource { // the path has spaces
		name = name[:i]
	}
	if f.function = ownName(nameOffset().ReplaceAllString(name, ""), "(<unknown module>)"); f.function != "" {
		f.remark = words
	}
	return f, true
}

// parseNumberedStart finds "#1 0x5601bb9e716d". A logger's prefix may have a "#1" of its own.
func parseNumberedStart(text string) (f frameLine, ok bool) {
	for _, m := range numberedStart().FindAllStringSubmatchIndex(text, 4) {
		if m[4] < 0 && (ok || m[1] < len(text) && isDigit(text[m[1]])) {
			continue
		}
		index, _ := parseNumber(text[m[2]:m[3]])
		f, ok = frameLine{index: int(index), from: m[3]}, true
		if m[4] >= 0 {
			f.address, _ = parseNumber(text[m[4]-len("0x") : m[5]])
			f.from, f.digits = m[5], m[5]-m[4]
			break
		}
	}
	return f, ok
}

// readModule reads "(/build/app+0x116d) (BuildId: 5f1c)", whose path may have parentheses of its own.
func (f *frameLine) readModule(text string, match []int) {
	rest := text[f.from:]
	group := func(i int) string {
		if match[2*i] < 0 {
			return ""
		}
		return rest[match[2*i]:match[2*i+1]]
	}
	_, inside, ok := cutParentheses(rest[:match[5]+1])
	open := match[5] - len(inside) - 1
	if !ok || open >= match[0] {
		return
	}
	f.image, f.arch, f.id, f.to = rest[open+1:match[0]], group(1), group(3), f.from+open
	f.number, f.hasNumber = parseNumber(group(2))
	if !f.marked {
		f.end = f.from + match[1]
	}
	// Some releases pad a Mach-O UUID to twice its length.
	if len(f.id) == 2*uuidDigits && (f.arch != "" || strings.Trim(f.id[uuidDigits:], "0") == "") {
		f.id = f.id[:uuidDigits]
	}
}

// numberedDialect tells the two apart. LLVM pads its addresses to a pointer's
// width, and sanitizers to 12 digits.
func numberedDialect(text string, f *frameLine, afterBanner bool) *dialect {
	between := text[f.from:f.to]
	switch {
	case f.saysIn, f.id != "", f.arch != "", f.digits == 0, len(between) > 1 && strings.Trim(between, blanks) == "":
		return sanitizerDialect
	case f.digits == 12, afterBanner && f.digits != 16:
		return sanitizerDialect
	}
	return llvmDialect
}
