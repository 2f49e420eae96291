package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Files that Windows saved keep their byte-order marks when they are joined into one.

const (
	byteOrderMark = "\uFEFF"
	// emptyLine may have a comment. That ends wherever the parser sees a line end.
	emptyLine  = `[ \t]*(?:#[^\n\r\x{85}\x{2028}\x{2029}]*)?\n`
	dashesLine = `---(?:\n|[ \t]` + emptyLine + `)`
)

var (
	// markAfterDashes is never in a string, since a line of three dashes ends any.
	markAfterDashes = regexp.MustCompile(`(?m)^(` + dashesLine + `(?:` + emptyLine + `)*)` + byteOrderMark)
	// markBeforeDashes is that of a file with dashes of its own. A quoted string may have the same text.
	markBeforeDashes = regexp.MustCompile(`(?m)^` + byteOrderMark + `((?:` + emptyLine + `)*---\s)`)
)

// dropLaterMarks removes the byte-order mark from the start of each document.
func dropLaterMarks(data []byte) []byte {
	if !bytes.Contains(data, []byte(byteOrderMark)) {
		return data
	}
	data = markAfterDashes.ReplaceAll(data, []byte("$1"))
	if !markBeforeDashes.Match(data) || parses(data) {
		return data
	}
	return markBeforeDashes.ReplaceAll(data, []byte("$1"))
}

func parses(data []byte) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		if err := decoder.Decode(&yaml.Node{}); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
