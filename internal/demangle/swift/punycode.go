package swift

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The parameters of RFC 3492 §5.
const (
	punyBase        = 36
	punyMin         = 1
	punyMax         = 26
	punySkew        = 38
	punyDamp        = 700
	punyInitialBias = 72
)

const (
	// escapedASCII is added to the ASCII characters that a symbol cannot hold, such as a space.
	escapedASCII = 0xD800
	// maxPunycode bounds the decoder, which takes quadratic time.
	maxPunycode = 1 << 12
)

// decodePunycode follows RFC 3492 §6.2, with Swift's "_" for the delimiter and A to J for the digits.
func decodePunycode(encoded string) string {
	require(len(encoded) <= maxPunycode)
	var text []rune
	if end := strings.LastIndexByte(encoded, '_'); end >= 0 {
		text, encoded = []rune(encoded[:end]), encoded[end+1:]
	}
	in := scanner{encoded}
	character, at, bias := utf8.RuneSelf, 0, punyInitialBias
	for damp := punyDamp; in.rest != ""; damp = 2 {
		delta, places := punycodeDelta(&in, bias), len(text)+1
		bias = adaptBias(delta/damp, places)
		character += (at + delta) / places
		at = (at + delta) % places
		require(character <= unicode.MaxRune)
		r := rune(character)
		if escapedASCII <= r && r < escapedASCII+utf8.RuneSelf {
			r -= escapedASCII
		}
		require(utf8.ValidRune(r) && !unicode.IsControl(r))
		text = slices.Insert(text, at, r)
		at++
	}
	return string(text)
}

func punycodeDelta(in *scanner, bias int) int {
	delta, weight := 0, 1
	for k := punyBase; ; k += punyBase {
		digit := strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJ", in.next())
		require(digit >= 0 && weight < 1<<40)
		delta += digit * weight
		threshold := min(max(k-bias, punyMin), punyMax)
		if digit < threshold {
			return delta
		}
		weight *= punyBase - threshold
	}
}

func adaptBias(delta, places int) int {
	delta += delta / places
	k := 0
	for ; delta > (punyBase-punyMin)*punyMax/2; k += punyBase {
		delta /= punyBase - punyMin
	}
	return k + (punyBase-punyMin+1)*delta/(delta+punySkew)
}
