// Package textfile reads text as Windows may have saved it: with a byte-order mark, or as UTF-16,
// which is what PowerShell's > writes.
package textfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8 without a mark, if it starts with one. Otherwise its bytes pass unchanged, text or not.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

const utf8Mark = "\uFEFF"

// Guess returns data as UTF-8 without a mark. It is for what is surely text and starts with ASCII, in which
// UTF-16 shows even without a mark. What is not UTF-16 is not checked. whole is false for UTF-16 that is cut short.
func Guess(data []byte) (text []byte, whole bool) {
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, false
		}
		codes := make([]uint16, len(data)/2)
		for i := range codes {
			codes[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(codes)))
	}
	return bytes.TrimPrefix(data, []byte(utf8Mark)), true
}

// utf16Order returns nil unless data starts as UTF-16 does: with its mark, or with one zero in two bytes.
func utf16Order(data []byte) binary.ByteOrder {
	if len(data) < 2 {
		return nil
	}
	first, second := data[0], data[1]
	switch {
	case first == 0xFF && second == 0xFE, first != 0 && second == 0:
		return binary.LittleEndian
	case first == 0xFE && second == 0xFF, first == 0 && second != 0:
		return binary.BigEndian
	}
	return nil
}
