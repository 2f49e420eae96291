package yamldoc

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestUTF16IsReadWithOrWithoutAMark(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			text := tk.Must(unicode.UTF16(order, mark).NewEncoder().String("a: é😀\r\n"))
			tk.Equal(t, fmt.Sprintf("%q", text), tk.Must(read(text)).Get("a").Text, "é😀")
		}
	}
}

func TestJSONsOwnEscapesAreRead(t *testing.T) {
	doc := tk.Must(read("{\n\t" + `"a": "\/\ud83d\ude00\\/"}`))
	tk.Equal(t, "the text", doc.Get("a").Text, `/😀\/`)
}

func TestWhatEditorsLeaveBehindIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\xFF\xFEa":          "f: the file looks like UTF-16 but is cut short",
		"a: 1\nb: \xE9":      "f:2: this line is not UTF-8",
		"a:\n\tb: 1":         "f:2: this line is indented with a tab",
		"```yaml\na: 1\n```": "f:1: this line is a Markdown fence",
		"a:\u00A01\nb: 2":    "f:1: this line has a non-breaking space",
		"a: 1\nb: *secret":   "f:2: this alias has no anchor",
		"a: [1":              "f:1: this is not valid YAML",
		"a: {<<: 1}":         "f:1: << can only merge a mapping",
	} {
		_, err := read(text)
		tk.Is(t, err, fault.ErrInvalid, want)
	}
}

func TestAFailureToReadKeepsItsKind(t *testing.T) {
	_, err := Read("f", iotest.ErrReader(fault.Unavailable("away")))
	tk.Is(t, err, artifact.ErrUnavailable, "away")
	_, err = Read("f", iotest.ErrReader(errors.New("a folder")))
	tk.Is(t, err, fault.ErrInvalid, "f: a folder")
}

func TestTooManyMarksAreRefusedBeforeParsing(t *testing.T) {
	_, err := read(strings.Repeat("- ", maxMarks+1))
	tk.Is(t, err, fault.ErrInvalid, "list dashes")
	_, err = read(strings.Repeat("a-", maxMarks+1))
	tk.OK(t, err)
}

func TestTheFirstOfSeveralMergesWins(t *testing.T) {
	doc := tk.Must(read("a:\n  <<: [{x: 1}, {x: 2, z: 3}]"))
	tk.Equal(t, "the document", string(doc.AppendJSON(nil, YAML11)), `{"a":{"x":1,"z":3}}`)
	tk.Equal(t, "the merges", fmt.Sprint(doc.Merges()), "[f:2]")
}

func TestNumber(t *testing.T) {
	for text, want := range map[string]string{
		"0x10": "16", "010": "8", "1_000": "1000", "1.50": "1.5", "_1": "", "inf": "",
	} {
		got, _ := Number(text)
		tk.Equal(t, text, got, want)
	}
}

func TestFromJSONKeepsOrderAndTypes(t *testing.T) {
	got := tk.Must(FromJSON([]byte(`{"z":"no","a":["1",1,"text"],"e":{}}`)))
	tk.Equal(t, "the YAML", string(got), "z: \"no\"\na:\n  - \"1\"\n  - 1\n  - text\ne: {}\n")
}

func TestPortableEscapesWhatYAMLWouldFold(t *testing.T) {
	tk.Equal(t, "the text", string(Portable([]byte("\"é\u0085\u2028\""))), `"é\u0085\u2028"`)
}

type shapes struct {
	Name   string            `yaml:"the-name"`
	Items  []int             `yaml:"items"`
	Labels map[string]string `yaml:"labels"`
	On     bool              `yaml:"on"`
}

func TestDecodeFillsEachShape(t *testing.T) {
	var got shapes
	tk.OK(t, Decode(tk.Must(read("theName: a\nitems: 3\nlabels: {k: v}\non: 1")), &got))
	tk.Equal(t, "the struct", fmt.Sprint(got), "{a [3] map[k:v] true}")
}

func TestDecodeNamesTheFieldOfAWrongValue(t *testing.T) {
	for text, want := range map[string]string{
		"the-name: [a]":           "f:1: the-name: expected a single value, found a list",
		"labels: a":               "f:1: labels: expected a mapping, found a single value",
		"items: [1, -1]":          `f:1: items[1]: "-1" is not a whole number`,
		"on: maybe":               `f:1: on: "maybe" is not true or false`,
		"the-name: a\ntheName: b": `f:2: duplicate key "theName", first set on line 1`,
	} {
		tk.Is(t, Decode(tk.Must(read(text)), &shapes{}), fault.ErrInvalid, want)
	}
}
