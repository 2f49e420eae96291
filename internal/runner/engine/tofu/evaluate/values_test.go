package evaluate_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// valuesOf returns a release's documents as JSON, with a question mark for the marker, and its image gaps.
func valuesOf(t *testing.T, arguments string) (values, gaps string) {
	t.Helper()
	found := surveyOf(t, files{
		"main.tf": release(arguments) + `
			variable "later" {}
			resource "random_password" "p" {}
			locals { common = { tag = "1", password = random_password.p.result } }`,
		"values.tpl": "tag: '${tag}'\npassword: ${password}\n",
	}, `{"later": "?"}`)
	var documents []string
	for _, document := range found.Charts[0].Values {
		documents = append(documents, string(tk.Must(yaml.YAMLToJSON(document))))
	}
	return strings.ReplaceAll(strings.Join(documents, " "), survey.Unknown, "?"), strings.Join(found.ImageGaps, "\n")
}

func TestValuesKeepWhatIsKnown(t *testing.T) {
	const common = `{"password":"?","tag":"1"}`
	for _, c := range []struct {
		arguments, want string
		isLossy         bool
	}{
		{`values = ["a: 1", "", yamlencode({ b = true })]`, `{"a":1} {"b":true}`, false},
		{`values = [yamlencode(local.common)]`, common, false},
		{`values = concat([jsonencode(merge(local.common, {}))], [])`, common, false},
		{`values = [true ? templatefile("values.tpl", local.common) : ""]`, common, false},
		{`values = ["tag: '1'\npassword: ${var.later}"]`, common, false},
		{`values = [yamlencode({ a = 1, on = var.later == "x" })]`, `{"a":1}`, true},
		{`values = [yamlencode(merge({ a = 1 }, jsondecode(var.later)))]`, `{"a":1}`, true},
		{`values = [yamlencode({ a = 1, (var.later) = 2 })]`, `{"a":1}`, true},
		{`values = [var.later, "a: 1"]`, `{"a":1}`, true},
		{`values = [var.later == "" ? "a: 1" : "a: 2"]`, ``, true},
		{`values = ["a: b%{ if var.later != "" }\nc: 1%{ endif }"]`, `{"a":"b?"}`, true},
		{`values = ["- not a mapping"]`, ``, true},
		{`set = [{ name = "a", value = var.later }, { name = "b", value = 2 }]`, `{"a":"?","b":2}`, false},
		{`set = [{ name = var.later, value = 1 }, { name = "b", value = 2 }]`, `{"b":2}`, true},
		{`set = [{ name = "a", value = var.later == "" }]`, ``, true},
		{`set = [{ name = "a", value = "x,y" }]`, ``, true},
		{`set = jsondecode(var.later)`, ``, true},
		{"dynamic \"set\" {\n for_each = split(\",\", var.later)\n content { name = \"a\" }\n}", ``, true},
	} {
		t.Run(c.arguments, func(t *testing.T) {
			values, gaps := valuesOf(t, c.arguments)
			tk.Equal(t, "values", values, c.want)
			tk.Equal(t, "a gap, "+gaps, gaps != "", c.isLossy)
			if c.isLossy {
				tk.Contains(t, gaps, "some values of helm_release.app depend on ")
			}
		})
	}
}

func TestBothProvidersSettingsAgree(t *testing.T) {
	const want = `{"a":"secret","b":"1","c":["x",2]}`
	lists, _ := valuesOf(t, `
		set_sensitive = [{ name = "a", value = "secret" }]
		set_list      = [{ name = "c", value = ["x", "", "2"] }]
		set           = [{ name = "a", value = "plain" }, { name = "b", value = 1, type = "string" }]`)
	tk.Equal(t, "lists", lists, want)
	blocks, _ := valuesOf(t, `
		set_sensitive {
			name  = "a"
			value = "secret"
		}
		set_list {
			name  = "c"
			value = ["x", "", "2"]
		}
		dynamic "set" {
			for_each = { a = "plain", b = 1 }
			content {
				name  = set.key
				value = set.value
				type  = "string"
			}
		}`)
	tk.Equal(t, "blocks", blocks, want)
}

func TestSettingsAreThoseOfHelm(t *testing.T) {
	helm := tk.Need(t, "helm")
	dir := t.TempDir()
	tk.WriteFile(t, filepath.Join(dir, "Chart.yaml"), "apiVersion: v2\nname: show\nversion: 1.0.0\n")
	tk.WriteFile(t, filepath.Join(dir, "templates", "show.yaml"), "values: {{ toJson .Values }}\n")
	render := func(args ...string) string {
		cmd := exec.Command(helm, append([]string{"template", dir}, args...)...)
		cmd.Env = tk.AwayFromHome(t)
		return string(tk.Must(cmd.Output()))
	}
	const base = "list: [{a: 1, b: 2}, {a: 3}]\nmap: {kept: 'yes', gone: 1}"
	helmArgs := []string{"-f", tk.WriteFile(t, filepath.Join(t.TempDir(), "base.yaml"), base)}
	var entries []string
	for _, setting := range []string{
		`a.b.c=text`, `a.on=TRUE`, `a.zero=0`, `a.octal=007`, `a.minus=-4`, `a.fraction=1.10`, `a.empty=`, `a.word=no`,
		`dotted\.key.x=a\,b`, `two=1,three=3`, `equals=a=b`, `braces={a,1,false}`, `list[0].a=9`, `list[3]=x`,
		`grid[1][1]=y`, `map.gone=null`, `map.new=é`, `slash=a\\b`,
	} {
		name, value, _ := strings.Cut(setting, "=")
		entries = append(entries, string(tk.Must(json.Marshal(map[string]string{"name": name, "value": value}))))
		helmArgs = append(helmArgs, "--set", setting)
	}
	arguments := fmt.Sprintf("values = [%q]\nset = [%s]", base, strings.Join(entries, ", "))
	var ourArgs []string
	for _, document := range surveyOf(t, files{"main.tf": release(arguments)}, "").Charts[0].Values {
		ourArgs = append(ourArgs, "-f", tk.WriteFile(t, filepath.Join(t.TempDir(), "values.yaml"), document))
	}
	tk.Equal(t, "the values", render(ourArgs...), render(helmArgs...))
}
