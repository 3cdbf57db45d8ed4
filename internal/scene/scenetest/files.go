package scenetest

import (
	"encoding/binary"
	"runtime"
	"strings"
	"unicode/utf16"
)

// Savings returns a text as other editors and systems would save it. Its
// characters must be in Latin-1.
func Savings(text string) map[string]string {
	wide := func(order binary.AppendByteOrder, text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	var latin1 []byte
	for _, r := range text {
		latin1 = append(latin1, byte(r))
	}
	crlf, lines := strings.ReplaceAll(text, "\n", "\r\n"), strings.Count(text, "\n")
	return map[string]string{
		"BOM":              "\ufeff" + text,
		"UTF-16LE":         wide(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":         wide(binary.BigEndian, "\ufeff"+text),
		"UTF-16, no mark":  wide(binary.LittleEndian, text),
		"Latin-1":          string(latin1),
		"CRLF":             crlf,
		"CRLF twice":       strings.ReplaceAll(text, "\n", "\r\r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"CR, then LF":      strings.Replace(text, "\n", "\r", lines/2),
		"padded with tabs": strings.ReplaceAll(text, "\n", " \t\n\t"),
		"no last line end": strings.TrimSuffix(text, "\n"),
	}
}

// Allocated returns how many bytes the process allocates while f runs.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
