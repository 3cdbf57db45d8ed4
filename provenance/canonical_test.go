package provenance

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
)

// The first two are the examples in sections 3.2.2 and 3.2.3 of RFC 8785.
var canonicalForms = map[string]string{
	`{"numbers": [333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001],
	  "string": "\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/", "literals": [null, true, false]}`: `{"literals":[null,true,false],"numbers":[333333333.3333333,1e+30,4.5,0.002,1e-27],"string":"€$\u000f\nA'B\"\\\\\"/"}`,

	`{"\u20ac":1,"\r":2,"\ufb33":3,"1":4,"\ud83d\ude00":5,"\u0080":6,"\u00f6":7}`: "{\"\\r\":2,\"1\":4,\"\u0080\":6,\"\u00f6\":7,\"\u20ac\":1,\"\U0001F600\":5,\"\ufb33\":3}",

	`[-0, 1e21, 999999999999999900000, 0.000001, 0.0000001, 5e-324, 9007199254740993]`: `[0,1e+21,999999999999999900000,0.000001,1e-7,5e-324,9007199254740992]`,

	`{"b":{"z":[{"y":1,"x":{}}],"a":[]},"a":1,"a":2}`: `{"a":2,"b":{"a":[],"z":[{"x":{},"y":1}]}}`,
	`"<a&b>\u2028"`: "\"<a&b>\u2028\"",
	`7`:             `7`,
}

func TestCanonical(t *testing.T) {
	for text, want := range canonicalForms {
		if got, err := Canonical(json.RawMessage(text)); err != nil || string(got) != want {
			t.Errorf("Canonical(%s) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, value := range []any{math.NaN(), json.RawMessage("1e999"), json.RawMessage("{")} {
		if got, err := Canonical(value); err == nil {
			t.Errorf("Canonical(%s) = %s, want an error", value, got)
		}
	}
}

func FuzzCanonical(f *testing.F) {
	for text := range canonicalForms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		once, err := Canonical(json.RawMessage(text))
		var before, after any
		if json.Unmarshal(text, &before) != nil {
			return
		}
		if err != nil || json.Unmarshal(once, &after) != nil || !reflect.DeepEqual(before, after) {
			t.Fatalf("%q became %q, %v", text, once, err)
		}
		if twice, _ := Canonical(after); !bytes.Equal(once, twice) {
			t.Fatalf("%q as text, but %q as a value", once, twice)
		}
	})
}
