package yamldoc

import (
	"bytes"
	"encoding/json"
	"regexp"
	"unicode/utf8"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
)

// normalize returns data as UTF-8 with no byte-order mark and with plain line ends.
func normalize(name string, data []byte) ([]byte, error) {
	data, whole := textfile.Guess(data)
	if !whole {
		return nil, fault.Invalid("%s: the file looks like UTF-16 but is cut short; save it as UTF-8", name)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fault.Invalid("%s: this line is not UTF-8 text; save the file as UTF-8", Position{name, i + 1})
		}
	}
	if json.Valid(data) {
		return jsonAsYAML(data), nil
	}
	return data, nil
}

// jsonEscape matches the two escapes that YAML lacks: a surrogate pair and a slash.
// It matches an escaped backslash too, so that its second half cannot start one of those.
var jsonEscape = regexp.MustCompile(`\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\/`)

// jsonAsYAML replaces what JSON has and YAML has not: two escapes, and tabs.
func jsonAsYAML(data []byte) []byte {
	data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		err := json.Unmarshal([]byte(`"`+string(escape)+`"`), &text)
		if err != nil || text == `\` {
			return escape
		}
		return []byte(text)
	})
}
