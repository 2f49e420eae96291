package variables

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
)

const indentStep = "  "

// HCL returns the variables as a .tfvars file, with sorted keys. No text in it is read as a template.
func HCL(v Variables) []byte {
	values, _ := decode(v.JSON) // empty Variables give an empty file
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out.WriteString(name + " = ")
		writeValue(&out, values[name], "")
		out.WriteString("\n")
	}
	return out.Bytes()
}

func writeValue(out *bytes.Buffer, value cty.Value, indent string) {
	switch {
	case value.IsNull():
		out.WriteString("null")
	case value.Type() == cty.String:
		out.WriteString(quoted(value.AsString()))
	case value.Type() == cty.Number:
		out.WriteString(value.AsBigFloat().Text('f', -1))
	case value.Type() == cty.Bool:
		fmt.Fprint(out, value.True())
	default:
		writeCollection(out, value, indent)
	}
}

func writeCollection(out *bytes.Buffer, value cty.Value, indent string) {
	isList := value.Type().IsTupleType()
	opener, closer, separator := "{", "}", ""
	if isList {
		opener, closer, separator = "[", "]", ","
	}
	out.WriteString(opener)
	for key, element := range value.Elements() {
		out.WriteString("\n" + indent + indentStep)
		if !isList {
			// Every key is quoted, since a bare one may be a keyword.
			out.WriteString(quoted(key.AsString()) + " = ")
		}
		writeValue(out, element, indent+indentStep)
		out.WriteString(separator)
	}
	if !isEmpty(value) {
		out.WriteString("\n" + indent)
	}
	out.WriteString(closer)
}

// quoted differs from [strconv.Quote] in that HCL has fewer escapes, and has templates.
func quoted(text string) string {
	var out strings.Builder
	for i, letter := range text {
		startsTemplate := strings.HasPrefix(text[i:], "${") || strings.HasPrefix(text[i:], "%{")
		switch {
		case letter == '"' || letter == '\\':
			out.WriteString(`\` + string(letter))
		case letter == '\n':
			out.WriteString(`\n`)
		case startsTemplate && !strings.HasSuffix(text[:i], "$") && !strings.HasSuffix(text[:i], "%"):
			out.WriteString(string(letter) + string(letter))
		case startsTemplate || unicode.IsControl(letter):
			// In a run of signs, HCL does not always find the pair that is meant as an escape.
			fmt.Fprintf(&out, `\u%04x`, letter)
		default:
			out.WriteRune(letter)
		}
	}
	return `"` + out.String() + `"`
}
