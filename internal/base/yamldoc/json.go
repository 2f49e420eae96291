package yamldoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// AppendJSON writes n as JSON. With no schema to say otherwise, unquoted
// scalars get the dialect's types, as they do in a component's own parser.
func (n *Node) AppendJSON(out []byte, dialect Dialect) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.AppendJSON(out, dialect)
		}
		return append(out, ']')
	case Map:
		out = append(out, '{')
		for i, f := range n.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendString(out, f.Key)
			out = append(out, ':')
			out = f.Value.AppendJSON(out, dialect)
		}
		return append(out, '}')
	}
	if n.Quoted {
		return appendString(out, n.Text)
	}
	if value, ok := dialect.Bool(n.Text); ok {
		return strconv.AppendBool(out, value)
	}
	if number, ok := Number(n.Text); ok {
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
		if troublesYAML(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func troublesYAML(r rune) bool {
	switch r {
	case '\u2028', '\u2029': // line and paragraph separators
		return true
	case '\uFEFF', '\uFFFE', '\uFFFF': // the byte-order mark, and two that are no characters
		return true
	}
	return '\x7F' <= r && r <= '\u009F' // controls
}

// FromJSON rewrites JSON as block YAML, in the same order.
func FromJSON(jsonText []byte) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(Portable(jsonText), &doc); err != nil {
		return nil, err
	}
	dropStyles(&doc)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&doc); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// dropStyles removes JSON's brackets and quotes, except the quotes of text that would otherwise be something else.
func dropStyles(y *yaml.Node) {
	_, isBool := Bool(y.Value)
	_, isNumber := Number(y.Value)
	if !isBool && !isNumber && y.Value != "<<" {
		y.Style = 0
	}
	for _, child := range y.Content {
		dropStyles(child)
	}
}
