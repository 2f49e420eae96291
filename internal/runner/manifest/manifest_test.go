package manifest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func siteSchema(t testing.TB) *schema.Schema {
	program := generation.Current.Embed(fakehub.GoProgram("example.com/localsite"))
	return tk.Must(schema.Load(tk.WriteFile(t, filepath.Join(t.TempDir(), "program"), program), "", "local-site"))
}

func buildBy(t testing.TB, recipe Recipe, text string, set ...string) (Effective, error) {
	m, err := Read(t.Context(), Input{Manifest: tk.WriteFile(t, filepath.Join(t.TempDir(), "m.yaml"), text), Set: set},
		nil)
	if err != nil {
		return Effective{}, err
	}
	return m.Build(recipe)
}

// build returns the effective manifest, by the contract that allows the most.
func build(t testing.TB, s *schema.Schema, text string, createParents bool, set ...string) (string, error) {
	e, err := buildBy(t, Recipe{Schema: s, Contract: contract.Labelled, CreateParents: createParents, Rules: true},
		text, set...)
	return string(e.Target), err
}

const (
	clean = "kind: LocalSite\nspec:\n  directory: /d\n  maxAge: 0\n  version: '1.10'\n  pages: [{name: 'no'}]\n"
	// Zero stays on a field with presence, and lists are not entered.
	effective = `{"kind":"LocalSite","spec":{"directory":"/d","title":"Hello from planton","maxAge":0,"indexed":true,"theme":"light","pages":[{"name":"no"}],"version":"1.10"}}`
)

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	s, wide := siteSchema(t), "\xFF\xFE"
	for _, c := range clean {
		wide += string(c) + "\x00"
	}
	for name, text := range map[string]string{
		"clean": clean, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"markers":  "# c\n---\n" + clean + "---\n# end\n",
		"unquoted": strings.ReplaceAll(clean, "'", ""),
		"spelling": strings.NewReplacer("maxAge", "max_age", "LocalSite", "local_SITE").Replace(clean),
		"anchors":  strings.Replace(clean, "  directory: /d", "  <<: &d {directory: /d, version: other}", 1),
		"JSON":     "{\n\t\"kind\": \"LocalSite\",\n\t\"spec\": {\"directory\": \"\\/d\", \"maxAge\": 0, \"version\": \"1.10\", \"pages\": [{\"name\": \"no\"}]}}",
	} {
		got, err := build(t, s, text, false)
		tk.OK(t, err)
		tk.Equal(t, name, got, effective)
	}
	tk.Contains(t, tk.Must(build(t, s, clean, true)), `"footer":{"text":"Deployed with Pulumi"}`)
}

func TestProblemsAreAllReportedWithTheirPlace(t *testing.T) {
	s, bomb := siteSchema(t), "a0: &a0 [x, x]\n"
	for n := range 25 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n+1, n)
	}
	for text, words := range map[string][]string{
		"kind: LocalSite\nspec:\n  directory: d\n  titel: x\n  maxAge: soon\n  theme: drak\n  pages:\n    - name: Bad\n": {
			"5 problems", "m.yaml:3: spec.directory: must be",
			`m.yaml:4: spec.titel: unknown field "titel"; did you mean "title"`, "m.yaml:5: spec.maxAge",
			`did you mean "dark"`, "m.yaml:8: spec.pages[0].name"},
		clean + "kind: X":              {":7: duplicate key", "line 1"},
		clean + "  max_age: 1":         {":7: spec.maxAge: duplicate key"},
		clean + "  password: *hunter2": {":7: this alias has no anchor"},
		"kind: X\nspec:\n\ta: b":       {":3: ", "tab"},
		clean + "---\nkind: X":         {":8: a second manifest"},
		"```yaml\n" + clean:            {":1: ", "Markdown fence"},
		"a:\u00A0b\n" + clean:          {":1: ", "non-breaking space"},
		"kind: LocalSite":              {"spec.directory", "required"},
		bomb:                           {"aliases"},
		"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100): {"nested deeper"},
		strings.Repeat("#", yamldoc.MaxSize+1):                      {"larger than"},
	} {
		_, err := build(t, s, text, false)
		tk.Is(t, err, fault.ErrInvalid, words...)
	}
}

func TestSetReachesEveryType(t *testing.T) {
	s := siteSchema(t)
	got, err := build(t, s, clean+"  owner: {valueFrom: {name: x}}", false, "spec.max_age=5,spec.indexed=false",
		"spec.theme=dark", "spec.pages[1].name=b", "spec.title=a,b=c",
		`spec.headers["x.y/z"]=1.10`, "spec.owner.value=me", "spec.extra.list=[1, two]",
		"spec.quotaBytes=9007199254740993", "spec.sampleRate=0.5", "spec.icon=aGk=", "spec.footer={text: 'no'}")
	tk.OK(t, err)
	tk.Contains(t, got, `"maxAge":5,"indexed":false,"theme":"dark"`, `{"name":"b"}]`, `"title":"a,b=c"`,
		`"x.y/z":"1.10"`, `"owner":{"value":"me"}`,
		`"extra":{"list":[1,"two"]}`, `"quotaBytes":"9007199254740993"`, `"sampleRate":0.5`, `"icon":"aGk="`,
		`"footer":{"text":"no"}`)
	for flag, word := range map[string]string{"spec.pages[5].name=x": "next index is 1", "spec.titel=x": `"title"`,
		"spec.maxAge=x": "expected a number", "spec": "PATH=VALUE",
		"spec.title=caf\xe9": "not UTF-8"} {
		_, err := build(t, s, clean, false, flag)
		tk.Is(t, err, fault.ErrInvalid, word)
	}
}

func FuzzManifest(f *testing.F) {
	s := siteSchema(f)
	f.Add(clean+"  extra: {a: [1, ~]}\n  headers: {a: b}", `spec.headers["a"]=b`)
	f.Fuzz(func(t *testing.T, text, set string) {
		got, err := build(t, s, text, true, set)
		if err == nil && !json.Valid([]byte(got)) || err != nil && !fault.Known(err) {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}
