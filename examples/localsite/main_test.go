package main

import (
	"io/fs"
	"path/filepath"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// give passes an input as planton does, and clears the other variables that the component reads.
func give(t *testing.T, input string) {
	t.Setenv("IAC_INPUT_YAML_FILE", tk.WriteFile(t, filepath.Join(t.TempDir(), "input.yaml"), input))
	for _, variable := range []string{"IAC_INPUT_YAML", "PLANTON_IAC_OPERATION", "KUBE_CTX"} {
		t.Setenv(variable, "")
	}
}

func wantRefusal(t *testing.T, words string) {
	t.Helper()
	_, err := loadInput()
	if err == nil {
		t.Fatalf("got no error, want one that says %q", words)
	}
	tk.Contains(t, err.Error(), words)
}

func title(t *testing.T) string {
	t.Helper()
	input, err := loadInput()
	tk.OK(t, err)
	return input.GetTarget().GetSpec().GetTitle()
}

func TestAnInputInAVariableWinsOverTheFile(t *testing.T) {
	give(t, "target: {spec: {directory: /d, title: file}}")
	tk.Equal(t, "with the file alone", title(t), "file")
	t.Setenv("IAC_INPUT_YAML", "target: {spec: {directory: /d, title: variable}}")
	tk.Equal(t, "with both", title(t), "variable")
}

func TestNoIsText(t *testing.T) {
	give(t, "target: {spec: {directory: /d, title: no}}")
	tk.Equal(t, "the title", title(t), "no")
}

func TestDefaultsAreLeftToTheCLI(t *testing.T) {
	give(t, "target: {spec: {directory: /d}}")
	tk.Equal(t, "the title", title(t), "")
}

func TestAMissingInputIsAnError(t *testing.T) {
	give(t, "")
	t.Setenv("IAC_INPUT_YAML_FILE", filepath.Join(t.TempDir(), "missing"))
	_, err := loadInput()
	tk.Is(t, err, fs.ErrNotExist, "read the input")
}

func TestAnUnknownFieldIsAnError(t *testing.T) {
	give(t, "target: {spec: {directory: /d, colour: red}}")
	wantRefusal(t, "colour")
}

func TestRulesAreCheckedExceptForADestroy(t *testing.T) {
	give(t, "target: {spec: {directory: relative, title: broken}}")
	wantRefusal(t, "must be an absolute path")
	t.Setenv("PLANTON_IAC_OPERATION", "destroy")
	tk.Equal(t, "the title", title(t), "broken")
}

func TestASiteIsItsSummaryAndItsPages(t *testing.T) {
	give(t, `
providerConfig: {account: acme}
target:
  spec: {directory: /d, title: Title, theme: dark, footer: {text: Footer}, pages: [{name: index, body: Body}]}
`)
	t.Setenv("KUBE_CTX", "cluster")
	files := tk.Must(siteFiles(tk.Must(loadInput())))
	tk.Equal(t, "the number of files", len(files), 2)
	tk.Equal(t, "the page", files["index.txt"], "Title\n\nBody\nFooter")
	tk.Contains(t, files["site.json"], `"theme": "dark"`, `"account": "acme"`, `"kubeContext": "cluster"`)
}
