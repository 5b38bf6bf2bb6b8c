package swift

import (
	"strings"
	"testing"
	"unicode/utf8"

	"symbolserver/internal/testenv"
)

func TestGrammar(t *testing.T) {
	for part, names := range examples {
		t.Run(part, func(t *testing.T) {
			for _, name := range names {
				if got, ok := Demangle(name.symbol); !ok || got != name.want {
					t.Errorf("Demangle(%q) = %q, %v; want %q", name.symbol, got, ok, name.want)
				}
			}
		})
	}
}

func TestRuntimeNames(t *testing.T) {
	for symbol, want := range map[string]string{
		"_TtC4Shop5Store":       "Store",
		"_TtCVO4Shop1A1B5Store": "A.B.Store",
		"_TtCs12_SwiftObject":   "_SwiftObject",
		"_TtC4ShopP33_0123456789ABCDEF0123456789ABCDEF5Store": "Store",
		"_TtC4ShopX9gre_GkaIi":                                "größe",
		"_TtCE4ShopCSo6UIView6Helper":                         "UIView.Helper",
		"_TtP4Shop7Payable_":                                  "Payable",
		"_TtGC4Shop3BoxSi_":                                   "Box<Int>",
		"_TtGC4Shop3BoxVS_4CartGSqS1___":                      "Box<Cart, Cart?>",
		"_TtGC4Shop3BoxGVs10DictionarySSP___":                 "Box<[String : Any]>",
		"_TtGC4Shop3BoxT1xSiMSS_PS_1PS_1Q_PS1___":             "Box<(x: Int, String.Type), P & Q, P>",
		"_TtGCC4Shop3Box3LidSi_SS_":                           "Box<Int>.Lid<String>",
	} {
		if got, ok := Demangle(symbol); !ok || got != want {
			t.Errorf("Demangle(%q) = %q, %v; want %q", symbol, got, ok, want)
		}
	}
}

func TestNothingIsHalfRead(t *testing.T) {
	for why, symbol := range map[string]string{
		"no body":                        "$s",
		"an invented operator":           "$s4Shop3payyyFT9",
		"an invented attribute":          "$s4Shop3payyyYzF",
		"attributes out of order":        "$s4Shop3payyyKYaF",
		"an operand left over":           "$s4Shop3payyyFSi",
		"an operand missing":             "$s3payyyF",
		"a label missing":                "$s4Shop3pay1aySi_SiSitF",
		"cut inside an identifier":       "$s4Shop9Car",
		"cut inside an operator":         "$s4Shop4CartV5totalSdv",
		"an unknown substitution":        "$s4ShopAZN",
		"an unknown word":                "$s4Shop0Z0VN",
		"a bad operator character":       "$s4Shop1boiyyF",
		"bad punycode":                   "$s4Shop003a_ZyyF",
		"a symbolic reference":           "$s\x01abcdN",
		"a module alone":                 "$s4Shop",
		"a shell's variable":             "$ex",
		"a runtime name with more":       "_TtC4Shop5Storex",
		"a runtime name of a local type": "_TtCF4Shop3payFT_T_L_4Step",
	} {
		if got, ok := Demangle(symbol); ok {
			t.Errorf("%s: Demangle(%q) = %q", why, symbol, got)
		}
	}
}

// doubling returns a dictionary whose key and value are both the one before it, levels times over.
func doubling(levels int) string {
	symbol := "$s" + strings.Repeat("SDy", levels) + "SiSiG"
	for i := range levels - 1 {
		symbol += "A" + string(rune('A'+i)) + "G"
	}
	return symbol + "N"
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return "$s" + strings.Repeat("Say", depth) + "Si" + strings.Repeat("G", depth) + "N"
	}
	want := "type metadata for " + strings.Repeat("[", 300) + "Int" + strings.Repeat("]", 300)
	if got, _ := Demangle(nested(300)); got != want {
		t.Errorf("300 levels: got %q", got)
	}
	if got, _ := Demangle(doubling(2)); got != "type metadata for [[Int : Int] : [Int : Int]]" {
		t.Errorf("doubling twice: got %q", got)
	}
	for why, symbol := range map[string]string{
		"depth":         nested(maxHeight),
		"runtime depth": "_Tt" + strings.Repeat("C", 2*maxHeight) + "1m" + strings.Repeat("1a", 2*maxHeight),
		"output":        doubling(26),
		"length":        "$s4Shop70000" + strings.Repeat("a", 70000) + "VN",
		"repeats":       "$sSi_S999999999itN",
		"a number":      "$s99999999999999999999aN",
		"words":         "$s1000" + strings.Repeat("a", 1000) + "0" + strings.Repeat("a", 1000) + "A0VN",
		"parameters":    "$sxr999999_luN",
	} {
		if got, ok := Demangle(symbol); ok {
			t.Errorf("%s is not limited: got %d bytes", why, len(got))
		}
	}
}

// A rule that names an operand which it does not pop would fail only on the rare name that uses it.
func TestRulesNameTheirOwnOperands(t *testing.T) {
	for code, r := range rules {
		if len(code) > longestOperator {
			t.Errorf("%s is longer than longestOperator", code)
		}
		for _, after := range strings.Split(r.text, "%")[1:] {
			if after == "" || int(after[0]-'0') >= len(r.operands) {
				t.Errorf("%s: %q does not fit the operands %q", code, r.text, r.operands)
			}
		}
	}
}

func TestOnlyTheResultIsAllocated(t *testing.T) {
	// The race detector's pools lose a quarter of what they are given, hence the least of several runs.
	least := 100.0
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, func() { Demangle("$s4Shop4CartVSQAASQ2idySbx_xtFZTW") }))
	}
	if least != 1 {
		t.Errorf("%v allocations, want 1", least)
	}
}

func FuzzDemangle(f *testing.F) {
	for _, names := range examples {
		for _, name := range names {
			f.Add(name.symbol)
		}
	}
	f.Add("_TtGCC4Shop3BoxP2_A3LidT1xSi__PS_1P__")
	f.Add(doubling(8))
	f.Fuzz(func(t *testing.T, symbol string) {
		testenv.BoundAllocation(t, len(symbol))
		name, ok := Demangle(symbol)
		if len(name) > maxText || !ok && name != "" {
			t.Errorf("Demangle(%q) = %d bytes, %v", symbol, len(name), ok)
		}
		if again, _ := Demangle(symbol); again != name {
			t.Errorf("Demangle(%q) = %q, and then %q", symbol, name, again)
		}
		if utf8.ValidString(symbol) && !utf8.ValidString(name) {
			t.Errorf("Demangle(%q) = %q, which is not UTF-8", symbol, name)
		}
	})
}
