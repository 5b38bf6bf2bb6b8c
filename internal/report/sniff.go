package report

import (
	"bytes"
	"strings"
)

// binaryMagics start the formats that are not text.
var binaryMagics = []string{"MDMP"}

// documentHints are cheap to look for, and documentStart then makes sure.
var (
	documentHints = []string{"Identifier:", "Process:", "Heaviest", "Thread", "Backtrace", "Type:", "graph:", "Images:", "UUID:", "Version:", "Stack", "Diagnostics", "bug_type", "usedImages", "binary_images", "_addr"}
	documentStart = lazyPattern(`^(Incident Identifier:|(Code|Exception) Type:|Report Version:|Process:.+\[\d+\]$|Heaviest stack for|Call graph:|Binary Images:|dSYM UUID:|Last Exception Backtrace:` +
		`|Thread\s+\d+(\s+Crashed|\s+name)?:(:|$|\s+Dispatch)|Thread\s+0x[0-9a-f]+\s.*\b(priority|samples?)\b)` +
		`|"(bug_type|usedImages|callStackTree|callStacks|(crash|hang|\w+Exception|appLaunch)Diagnostics|binary_images|instruction_addr)"\s*:`)
)

func startsDocument(text string) bool {
	for _, hint := range documentHints {
		if strings.Contains(text, hint) {
			return documentStart().MatchString(text)
		}
	}
	return false
}

// IsDocument reports whether input that starts with head must be given whole to
// Parse. All else is a log, for FilterLog.
func IsDocument(head []byte) bool {
	for _, magic := range binaryMagics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return true
		}
	}
	encoding := detectEncoding(head)
	text := encoding.decode(head)
	for l := range lines(text, 0, len(text)) {
		if startsDocument(l.text) || l.text == "" && len(l.raw) > maxLine && startsDocument(l.raw[:maxLine]) {
			return true
		}
		if _, d := recognise(l.text, false); d != nil && d != appleDialect && d != glibcDialect {
			return false
		}
	}
	return false
}
