package manifest

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func buildInput(t *testing.T, in Input, recipe Recipe, spec string) (Effective, error) {
	in.Manifest = tk.WriteFile(t, filepath.Join("site", "m.yaml"), clean+spec)
	recipe.Rules = true
	return tk.Must(Read(t.Context(), in, nil)).Build(recipe)
}

func TestSecretInputsComeFromVariablesAndFiles(t *testing.T) {
	s := siteSchema(t)
	t.Chdir(t.TempDir())
	t.Setenv("DB_PASSWORD", "from the variable")
	tk.WriteFile(t, filepath.Join("site", "line.txt"), "\uFEFFone line\r\n")
	tk.WriteFile(t, "key.pem", "two\nlines\n")
	in := Input{SetFile: []string{"spec.owner.value=key.pem"}}
	const spec = "  password: {fromEnv: DB_PASSWORD}\n  headers: {a: {from_file: line.txt}}\n"

	built := tk.Must(buildInput(t, in, Recipe{Schema: s}, spec))
	tk.OK(t, built.Unread)
	tk.Contains(t, string(built.Input), `"password":"from the variable"`, `"a":"one line"`, `"value":"two\nlines\n"`)
	tk.Equal(t, "the secrets", len(built.Confidential), 3)
	tk.Equal(t, "those in plain fields", strings.Join(built.Exposed, " "), `spec.headers["a"] spec.owner.value`)
	tk.Contains(t, strings.Join(built.Secrets, "|"), "from the variable", "one line", "two\nlines")

	shown := tk.Must(buildInput(t, in, Recipe{Schema: s, Shown: true}, spec))
	for _, text := range []string{string(shown.Target), string(shown.Masked)} {
		tk.Contains(t, text, `"password":{"fromEnv":"DB_PASSWORD"}`, `"a":{"from_file":"line.txt"}`,
			`"fromFile":"key.pem"`)
		tk.Lacks(t, text, "from the variable", "one line", standInPrefix)
	}
}

func TestWhatWasValidKeepsItsMeaning(t *testing.T) {
	s := siteSchema(t)
	t.Chdir(t.TempDir())
	t.Setenv("X", "from the variable")
	const spec = "  title: ${X}\n  password: !env X\n  headers: {fromEnv: X}\n  extra: {a: {fromEnv: X}}\n"
	for _, recipe := range []Recipe{{Schema: s}, {}} {
		built := tk.Must(buildInput(t, Input{}, recipe, spec))
		tk.Contains(t, string(built.Input), `"${X}"`, `"password":"X"`, `"headers":{"fromEnv":"X"}`,
			`"a":{"fromEnv":"X"}`)
	}
}

func TestASecretThatCannotBeReadIsNamedAndNeverEmpty(t *testing.T) {
	s := siteSchema(t)
	t.Chdir(t.TempDir())
	t.Setenv("EMPTY", "")
	t.Setenv("PLANTON_TOKEN", "the mirror's")
	tk.WriteFile(t, filepath.Join("home", "token"), "the mirror's")
	tk.WriteFile(t, filepath.Join("site", "blank"), "\n")
	tk.WriteFile(t, filepath.Join("site", "binary"), "abc\x00\xff")
	for written, want := range map[string]string{
		"fromEnv: EMPTY":          "the variable EMPTY is not set, or is empty",
		"fromEnv: PLANTON_TOKEN":  "planton's own credentials",
		"fromFile: blank":         "is empty",
		"fromFile: binary":        "is not text",
		"fromFile: ../home/token": "planton's own files",
		"fromFile: missing":       "missing",
	} {
		// The rule on a page's name is not applied to a stand-in.
		in := Input{Set: []string{"spec.pages=[{name: {" + written + "}}]"}}
		built := tk.Must(buildInput(t, in, Recipe{Schema: s, OwnFiles: []string{"", "home"}}, ""))
		tk.Is(t, built.Unread, fault.ErrInvalid, "spec.pages[0].name", want)
	}
}

func TestWhereASecretInputMayNotBe(t *testing.T) {
	s := siteSchema(t)
	t.Chdir(t.TempDir())
	for assignment, want := range map[string]string{
		"metadata.name=X": "a field of the spec", "spec.owner=X": "such as value", "spec.password": "then =",
		"spec.password=$hunter2": "with no $", "spec.pasword=X": `did you mean "password"`,
	} {
		_, err := buildInput(t, Input{SetEnv: []string{assignment}}, Recipe{Schema: s}, "")
		tk.Is(t, err, fault.ErrInvalid, "--set-env", want)
		tk.Lacks(t, err.Error(), "hunter2")
	}

	download := func(context.Context, string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(clean + "  title: {fromFile: /etc/passwd}\n")), nil
	}
	_, err := tk.Must(Read(t.Context(), Input{Manifest: "https://a.example/m.yaml"}, download)).Build(Recipe{Schema: s})
	tk.Is(t, err, fault.ErrInvalid, "a manifest from a URL may not read")

	download = func(context.Context, string) (io.ReadCloser, error) {
		const input = "{target: {kind: LocalSite}, providerConfig: {account: {fromEnv: X}}}"
		return io.NopCloser(strings.NewReader(input)), nil
	}
	_, err = tk.Must(Read(t.Context(), Input{StackInput: "https://a.example/i.yaml"},
		download)).Build(Recipe{Schema: s})
	tk.Is(t, err, fault.ErrInvalid, "a manifest from a URL may not read")
}

func TestAReferenceTakesItsValueOrIsReported(t *testing.T) {
	s := siteSchema(t)
	t.Chdir(t.TempDir())
	const spec = "  owner: {value_from: {kind: Other, name: a}}\n"
	values := map[string][]schema.Value{"spec.owner": {{Text: "007", Secret: true}}}
	built := tk.Must(buildInput(t, Input{}, Recipe{Schema: s, Values: values}, spec))
	tk.OK(t, built.Unresolved)
	tk.Contains(t, string(built.Input), `"owner":{"value":"007"}`)
	tk.Equal(t, "the secrets", strings.Join(built.Confidential, ""), "007")

	built = tk.Must(buildInput(t, Input{}, Recipe{Schema: s}, spec))
	tk.Is(t, built.Unresolved, fault.ErrInvalid, "m.yaml:7: spec.owner.valueFrom: nothing resolves")
}
