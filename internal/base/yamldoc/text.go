package yamldoc

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\/`)

// normalize returns data as UTF-8 with no byte-order mark and with plain line ends.
func normalize(name string, data []byte) ([]byte, error) {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	if order != nil {
		if len(data)%2 != 0 {
			return nil, fault.Invalid("%s: the file looks like UTF-16 but is cut short; save it as UTF-8", name)
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\xEF\xBB\xBF")), []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fault.Invalid("%s: this line is not UTF-8 text; save the file as UTF-8", Position{name, i + 1})
		}
	}
	if json.Valid(data) {
		// Two of JSON's escapes, and its tabs, are not YAML's.
		data = surrogatePair.ReplaceAllFunc(bytes.ReplaceAll(data, []byte("\t"), []byte(" ")), func(escape []byte) []byte {
			var text string
			if json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) != nil || text == `\` {
				return escape
			}
			return []byte(text)
		})
	}
	return data, nil
}

var yamlMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

var unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)

// syntaxError rewords the parser's error, which for a tab is about tokens.
func syntaxError(name string, data []byte, err error) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	if m == nil {
		return fault.Invalid("%s: %w", name, err)
	}
	at, _ := strconv.Atoi(m[1])
	if anchor := unknownAnchor.FindStringSubmatch(m[2]); anchor != nil {
		// The name is left out: it may be a password that starts with a star.
		before, _, _ := bytes.Cut(data, []byte("*"+anchor[1]))
		return fault.Invalid("%s: this alias has no anchor; if the * is part of the value, quote it", Position{name, bytes.Count(before, []byte("\n")) + 1})
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		near := i+1 >= at && (i+1 <= at+2 || strings.Contains(m[2], "tab"))
		if near && bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\t")) {
			return fault.Invalid("%s: this line is indented with a tab; YAML needs spaces", Position{name, i + 1})
		} else if i+1 <= at+2 && bytes.HasPrefix(line, []byte("```")) {
			return fault.Invalid("%s: this line is a Markdown fence; remove it", Position{name, i + 1})
		} else if i+1 <= at+2 && bytes.ContainsRune(line, '\u00A0') {
			return fault.Invalid("%s: this line has a non-breaking space, as text from a web page may; replace it with a space", Position{name, i + 1})
		}
	}
	return fault.Invalid("%s: this is not valid YAML: %s", Position{name, max(at, 1)}, m[2])
}

// Dialect is a version of YAML. As components read them, the two differ in which words are booleans.
type Dialect int

// The dialects.
const (
	YAML11 Dialect = iota
	YAML12
)

// Bool reads the words that the dialect takes for true and false.
func (d Dialect) Bool(text string) (value, ok bool) {
	if d == YAML12 && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		return false, false
	}
	return Bool(text)
}

// Bool reads the words that YAML 1.1 takes for true and false.
func Bool(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

var floatSyntax = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// Number returns an unquoted scalar as a JSON number, if YAML 1.1 takes it for one.
func Number(text string) (string, bool) {
	if strings.HasPrefix(text, "_") {
		return "", false
	}
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(n, 10), true
	}
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return strconv.FormatUint(n, 10), true
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && floatSyntax.MatchString(text) {
		return strconv.FormatFloat(f, 'g', -1, 64), true
	}
	return "", false
}

// AppendJSON writes n as JSON. With no schema to say otherwise, unquoted
// scalars get the dialect's types, as they do in a component's own parser.
func (n *Node) AppendJSON(out []byte, dialect Dialect) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case List:
		out = append(out, '[')
		for _, item := range n.Items {
			out = append(item.AppendJSON(out, dialect), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case Map:
		out = append(out, '{')
		for _, f := range n.Fields {
			out = append(f.Value.AppendJSON(append(appendString(out, f.Key), ':'), dialect), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	if value, ok := dialect.Bool(n.Text); ok && !n.Quoted {
		return strconv.AppendBool(out, value)
	}
	if number, ok := Number(n.Text); ok && !n.Quoted {
		return append(out, number...)
	}
	return appendString(out, n.Text)
}

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return append(out, quoted...)
}

// Portable escapes the characters that JSON allows in a string and a YAML
// parser would refuse or fold, so that both read the same values.
func Portable(jsonText []byte) (out []byte) {
	for _, r := range string(jsonText) {
		if 0x7F <= r && r <= 0x9F || r == 0x2028 || r == 0x2029 || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// FromJSON rewrites JSON as block YAML, in the same order.
func FromJSON(jsonText []byte) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(Portable(jsonText), &doc); err != nil {
		return nil, err
	}
	var unstyle func(*yaml.Node)
	unstyle = func(y *yaml.Node) {
		_, isBool := Bool(y.Value)
		if _, isNumber := Number(y.Value); !isBool && !isNumber && y.Value != "<<" {
			y.Style = 0
		}
		for _, child := range y.Content {
			unstyle(child)
		}
	}
	unstyle(&doc)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&doc), encoder.Close())
	return out.Bytes(), err
}
