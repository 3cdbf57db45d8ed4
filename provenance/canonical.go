package provenance

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns v as encoding/json sees it, in the one form that RFC 8785
// allows: sorted keys, no spaces, and JavaScript's numbers and strings. As
// there, an integer beyond 2⁵³ is rounded.
func Canonical(v any) ([]byte, error) {
	text, err := marshalCanonical(v)
	if err == nil && !bytes.Contains(text, maxFloat) {
		return text, nil
	}
	// jsontext refuses a repeated key, and turns a number that overflows into
	// maxFloat. Decoding first keeps the key's last value, as JavaScript does,
	// and refuses the number.
	if text, err = json.Marshal(v); err != nil {
		return nil, err
	}
	var decoded any
	if err := json.Unmarshal(text, &decoded); err != nil {
		return nil, err
	}
	return marshalCanonical(decoded)
}

var maxFloat = []byte("1.7976931348623157e+308")

func marshalCanonical(v any) ([]byte, error) {
	if statement, ok := v.(Statement); ok { // json.Marshal would check and copy its text once more
		v = statement.inToto()
	}
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	err = (*jsontext.Value)(&text).Canonicalize(jsontext.AllowInvalidUTF8(true))
	return text, err
}
