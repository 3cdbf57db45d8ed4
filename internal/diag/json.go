package diag

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// BadJSON names the line of a syntax error that reading text gave. Any other error, or none, gives false.
func BadJSON(code, file string, text []byte, err error) (Message, bool) {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return Message{}, false
	}
	line := 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
	return New(code, file, fmt.Sprint("line ", line), "not valid JSON: %v", err), true
}
