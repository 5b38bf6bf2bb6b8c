package jsonspan

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"symbolserver/internal/testenv"
)

func objects(t *testing.T, text string) []Value {
	t.Helper()
	scanned, err := Scan(text, 0)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(scanned.Objects(func(Value) bool { return true }))
}

func TestObjectsAmidText(t *testing.T) {
	found := objects(t, "Hi {name}, see\n> {\"a\":\u00a0{\"b\": [1,\n> \"}\\\"\"]}} and {\"n\": 18446744073709551615, \"cut\": 12")
	if len(found) != 2 || !found[0].Whole() || found[1].Whole() {
		t.Fatalf("found %v", found)
	}
	if b := slices.Collect(found[0].Get("a", "b").Members()); len(b) != 2 || b[1].Text() != `}"` {
		t.Errorf("a.b is %v", b)
	}
	if n, ok := found[1].Get("n").Uint(); n != 1<<64-1 || !ok || found[1].Get("cut").Exists() {
		t.Errorf("n is %d, and cut is %q", n, found[1].Get("cut").Raw())
	}
}

func TestNumbersAreExactOrAbsent(t *testing.T) {
	for text, want := range map[string]uint64{"4096.0": 4096, "4.096e3": 4096, `"0x1000"`: 4096, "-1": 1<<64 - 1, "1.5": 0, "1.8e19": 0, "null": 0} {
		if got, ok := objects(t, `{"n":`+text+`}`)[0].Get("n").Uint(); got != want || ok != (want != 0) {
			t.Errorf("%s gives %d, %v", text, got, ok)
		}
	}
}

func TestBoxesAreLimited(t *testing.T) {
	if _, err := Scan(`{"a":[[],[]]}`, 3); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

// decode reads a value as the standard library would.
func decode(v Value) any {
	switch v.first() {
	case '{':
		object := map[string]any{}
		for m := range v.Members() {
			var key string
			_ = json.Unmarshal([]byte(`"`+m.Key+`"`), &key)
			object[key] = decode(m.Value)
		}
		return object
	case '[':
		array := []any{}
		for m := range v.Members() {
			array = append(array, decode(m.Value))
		}
		return array
	}
	var scalar any
	_ = json.Unmarshal([]byte(v.Raw()), &scalar) // only what is valid is compared
	return scalar
}

func FuzzScan(f *testing.F) {
	f.Add(`{"a": [1, -2.5e+3, {"b": "\u00e9\/"}, [], {}], "c": null, "d": true}`)
	f.Fuzz(func(t *testing.T, text string) {
		testenv.BoundAllocation(t, len(text))
		var want map[string]any
		valid := json.Unmarshal([]byte(text), &want) == nil && len(want) > 0 && utf8.ValidString(text)
		found := objects(t, text)
		for _, object := range found {
			if got := decode(object); valid && (!reflect.DeepEqual(got, want) || object.Raw() != strings.TrimSpace(text)) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
		if valid && len(found) != 1 {
			t.Errorf("found %d objects", len(found))
		}
	})
}
