package diag

import "errors"

// From returns the message that err holds, or else one with its text.
func From(err error) Message {
	if message, ok := errors.AsType[Message](err); ok {
		return message
	}
	return Message{Code: "error", Text: err.Error()}
}
