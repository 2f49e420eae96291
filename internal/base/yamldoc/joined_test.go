package yamldoc

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// asJSON returns the documents of a text, in which ^ stands for a byte-order mark.
func asJSON(text string) string {
	var out []byte
	for _, doc := range tk.Must(ReadAll("f", strings.NewReader(strings.ReplaceAll(text, "^", byteOrderMark)))) {
		out = doc.AppendJSON(out, YAML12)
	}
	return strings.ReplaceAll(string(out), byteOrderMark, "^")
}

func TestTheMarkOfALaterDocumentIsDropped(t *testing.T) {
	for _, text := range []string{
		"^a: 1\r\n---\r\n^b: 2\r\n",
		"a: 1\n--- # next\n\n# b.yaml\n^b: 2",
		"a: 1\n---\n^# a comment\nb: 2",
		"a: 1\n---\n^---\nb: 2",
		"^---\na: 1\n^---\nb: 2",
		"a: 1\n^# a comment\n---\nb: 2",
	} {
		tk.Equal(t, text, asJSON(text), `{"a":1}{"b":2}`)
	}
}

func TestAMarkInAStringStays(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\n^b: x^y":  `{"a":1}{"b":"x^y"}`,
		"---\n'^a': 1":        `{"^a":1}`,
		"a: |\n  ---\n  ^x\n": `{"a":"---\n^x\n"}`,
		"a: \"x\n^y\"":        `{"a":"x ^y"}`,
		"a: \"x\n^---\n^y\"":  `{"a":"x ^--- ^y"}`,
		"a: \"x\n---#y\n^z\"": `{"a":"x ---#y ^z"}`,
		"--- \"x\n^y\"":       `"x ^y"`,
		"--- # c\r\"x\n^y\"":  `"x ^y"`,
	} {
		tk.Equal(t, text, asJSON(text), want)
	}
}

func TestManifestsWithNothingBetweenThemAreToldOfDashes(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: a\napiVersion: a": `f:2: duplicate key "apiVersion", first set on line 1; put a line of ---`,
		"kind: A\nkind: B":             `f:2: duplicate key "kind", first set on line 1; put a line of ---`,
		"spec:\n  kind: A\n  kind: B":  "first set on line 2; keep one of them",
		"a: 1\na: 2":                   "first set on line 1; keep one of them",
	} {
		_, err := read(text)
		tk.Is(t, err, fault.ErrInvalid, want)
	}
}

func TestAConflictMarkerIsNamedWithItsLine(t *testing.T) {
	const conflict = "<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> topic\n"
	for text, line := range map[string]string{
		conflict:                  "f:1",
		"a: |\n  x\n" + conflict:  "f:3",
		"a: 1\n---\n" + conflict:  "f:3",
		"a: 1\n=======\nb: 2":     "f:2",
		"a: 1\n>>>>>>> topic\r\n": "f:2",
	} {
		_, err := read(text)
		tk.Is(t, err, fault.ErrInvalid, line+": this line is a git conflict marker")
	}
	tk.Equal(t, "one in a string", asJSON("a: 'x\n=======\ny'"), `{"a":"x ======= y"}`)
}
