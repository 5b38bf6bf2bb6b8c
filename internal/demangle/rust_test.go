package demangle

import (
	"math/big"
	"strings"
	"testing"
)

// doublingTuple returns a::f::<((…), (…))>, whose text doubles with each level.
func doublingTuple(levels int) string {
	const head = "INvC1a1f"
	symbol := "_R" + head + strings.Repeat("T", levels) + "mmE"
	for level := levels - 1; level > 0; level-- {
		symbol += "B" + big.NewInt(int64(len(head)+level-1)).Text(62) + "_E"
	}
	return symbol + "E"
}

func TestHugeRustNames(t *testing.T) {
	expectNames(t, map[string]string{
		doublingTuple(2): "a::f::<((u32, u32), (u32, u32))>",
		"_RINvC1a1f" + strings.Repeat("S", 100) + "mE": "a::f::<" + strings.Repeat("[", 100) + "u32" + strings.Repeat("]", 100) + ">",
	})
	const refersToItself = "_RINvC1a1fTB7_EE"
	expectUnchanged(t, doublingTuple(60), "_RINvC1a1f"+strings.Repeat("S", 60_000)+"mE", refersToItself)
}
