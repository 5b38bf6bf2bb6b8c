package report

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func FuzzIPS(f *testing.F)        { fuzzFormat(f, FormatIPS) }
func FuzzMetricKit(f *testing.F)  { fuzzFormat(f, FormatMetricKit) }
func FuzzKSCrash(f *testing.F)    { fuzzFormat(f, FormatKSCrash) }
func FuzzSample(f *testing.F)     { fuzzFormat(f, FormatSample) }
func FuzzSpindump(f *testing.F)   { fuzzFormat(f, FormatSpindump) }
func FuzzAppleCrash(f *testing.F) { fuzzFormat(f, FormatAppleCrash) }
func FuzzTrace(f *testing.F)      { fuzzFormat(f, FormatTrace) }

func fuzzFormat(f *testing.F, name string) {
	for _, file := range fixtureNames(f) {
		if text := fixture(f, file); parse(f, text).Format == name {
			f.Add(text)
			f.Add(filled(f, text, allSymbols))
		}
	}
	only := slices.DeleteFunc(slices.Clone(formats), func(f format) bool { return f.name != name })
	f.Fuzz(func(t *testing.T, text string) {
		p := &parser{ctx: context.Background(), data: []byte(text), doc: &Document{}}
		doc, err := p.parse(only)
		if err != nil {
			return
		}
		same(t, "with no symbols", render(t, doc, noSymbols, (*Result).WriteText), text)
		if got := render(t, doc, allSymbols, (*Result).WriteText); json.Valid([]byte(text)) && name != FormatTrace && !json.Valid([]byte(got)) {
			t.Errorf("it is no longer JSON:\n%s", got)
		}
		if got := render(t, doc, allSymbols, (*Result).WriteJSON); !json.Valid([]byte(got)) {
			t.Errorf("the reply is not JSON:\n%s", got)
		}
		render(t, doc, allSymbols, (*Result).WriteCrash)
	})
}

func FuzzFilterLog(f *testing.F) {
	for _, file := range fixtureNames(f) {
		f.Add(fixture(f, file))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		FilterLog(context.Background(), &out, strings.NewReader(text), noSymbols, Options{})
		same(t, "with no symbols", out.String(), text)
	})
}
