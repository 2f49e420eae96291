package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func read(text string) (*Node, error) { return Read("f", strings.NewReader(text)) }

func TestADocumentAsJSON(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  `null`,
		"\uFEFFa: 1\r\nb: '1'\r\n":          `{"a":1,"b":"1"}`,
		"---\n---\na: [x, ~]\n---\n":        `{"a":["x",null]}`,
		"a: &a {x: 1}\nb: *a":               `{"a":{"x":1},"b":{"x":1}}`,
		"a: &a {x: 1}\nb: {<<: *a, x: two}": `{"a":{"x":1},"b":{"x":"two"}}`,
	} {
		tk.Equal(t, text, string(tk.Must(read(text)).AppendJSON(nil, YAML12)), want)
	}
}

func TestTheDialectsDifferInTheirBooleans(t *testing.T) {
	doc := tk.Must(read("[true, no, 'no']"))
	tk.Equal(t, "1.1", string(doc.AppendJSON(nil, YAML11)), `[true,false,"no"]`)
	tk.Equal(t, "1.2", string(doc.AppendJSON(nil, YAML12)), `[true,"no","no"]`)
}

func TestAScalarKeepsItsTextAndItsLine(t *testing.T) {
	version := tk.Must(read("# comment\nspec:\n  version: 1.10")).Get("spec").Get("version")
	tk.Equal(t, "text", version.Text, "1.10")
	tk.Equal(t, "position", version.Position, Position{"f", 3})
	tk.Equal(t, "a missing key", version.Get("x").Kind, Null)
}

func TestWhatCannotBeReadSaysWhereAndWhy(t *testing.T) {
	for text, words := range map[string][]string{
		"a: 1\na: 2":                   {"f:2"},
		"a: 1\n---\nb: 2":              {"f:2", "second document"},
		"a: {{ .Values.a }}":           {"f:1", "template"},
		"a: &a [*a]":                   {"contains itself"},
		strings.Repeat("#", MaxSize+1): {"limit"},
	} {
		_, err := read(text)
		tk.Is(t, err, fault.ErrInvalid, words...)
	}
}

func TestAliasesCannotExpandWithoutBound(t *testing.T) {
	var text strings.Builder
	text.WriteString("a0: &a0 x\n")
	for i := range 30 {
		fmt.Fprintf(&text, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err := read(text.String())
	tk.Is(t, err, fault.ErrInvalid, "aliases expanded")
}

func TestDecodeTakesAnySpellingAndReportsEveryMistake(t *testing.T) {
	var v struct {
		CacheSize int  `yaml:"cache-size"`
		Offline   bool `yaml:"offline"`
	}
	tk.OK(t, Decode(tk.Must(read("cacheSize: 3")), &v))
	tk.Equal(t, "the value", v.CacheSize, 3)
	err := Decode(tk.Must(read("cache_size: lots\noflfine: true")), &v)
	tk.Is(t, err, fault.ErrInvalid, "f:1", "f:2", `did you mean "offline"`)
}
