package variables_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const awkward = "${a} $${b} $$${c} %{if d} %%{e} $%{f} \"\\n\r\n\t\x00\x7f\u2028 é 🙂 $"

func TestHCL(t *testing.T) {
	got := variables.HCL(variables.Variables{JSON: []byte(
		`{"spec": {"for": [1e21, 0.1, true, null, {}], "a": "${b}\n"}, "metadata": {"tags": []}}`)})
	tk.Equal(t, "the file", string(got), `metadata = {
  "tags" = []
}
spec = {
  "a" = "$${b}\n"
  "for" = [
    1000000000000000000000,
    0.1,
    true,
    null,
    {},
  ]
}
`)
}

func FuzzTextStaysTextInHCL(f *testing.F) {
	f.Add(awkward)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		encoded := tk.Must(json.Marshal(map[string]map[string]string{"spec": {text: text}}))
		written := variables.HCL(variables.Variables{JSON: encoded})
		file, found := hclsyntax.ParseConfig(written, "a.tfvars", hcl.InitialPos)
		if found.HasErrors() {
			t.Fatalf("%v, in %s", found, written)
		}
		got, _ := file.Body.(*hclsyntax.Body).Attributes["spec"].Expr.Value(nil)
		if !got.RawEquals(cty.ObjectVal(map[string]cty.Value{text: cty.StringVal(text)})) {
			t.Errorf("got %#v, from %s", got, written)
		}
	})
}

func TestDeclare(t *testing.T) {
	got := string(variables.Declare(fourth.schema(t)))
	tk.Contains(t, got,
		"variable \"spec\" {\n  description = \"Site specification\"\n  type = object({\n    display_name = optional(",
		"    name = string\n", `network_id = optional(string, "")`, "extra_args = optional(map(list(string)), {})",
		"policy = optional(any)", "children = optional(any, [])",
		"    account = optional(object({\n      region = string\n    }))\n")
	tk.Lacks(t, got, "status", "api_version", "slug", "target_cluster", "match_all")
	tk.Contains(t, string(variables.Declare(fourthProjected.schema(t))), "specification\"\n  type = any\n")
}

// The real tofu reads the declared variables, once from each form, and shows what it has.
func TestTofuGetsWhatTheManifestSays(t *testing.T) {
	tofu := tk.Need(t, "tofu")
	module := string(variables.Declare(fourth.schema(t)))
	text := string(tk.Must(json.Marshal(awkward)))
	built := tk.Must(fourth.build(t, module, `{"metadata": {"name": "a"}, "spec": {
		"displayName": `+text+`, "maxBytes": "9007199254740993", "envVars": {"DB_HOST": {"value": "h"}},
		"tree": {"children": [{"name": "b"}, {"children": [{}]}]}}}`))
	for name, content := range map[string][]byte{"a.tfvars.json": built.JSON, "a.tfvars": variables.HCL(built)} {
		dir := t.TempDir()
		tk.WriteFile(t, filepath.Join(dir, name), content)
		tk.WriteFile(t, filepath.Join(dir, "main.tf"), module+`
			output "seen" {
				value = [var.spec.display_name, tostring(var.spec.max_bytes), var.spec.env_vars.DB_HOST]
			}`)
		cmd := exec.Command(tofu, "-chdir="+dir, "apply", "-auto-approve", "-json", "-var-file="+name)
		cmd.Env = tk.AwayFromHome(t)
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", name, err, output)
		}
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		var last struct {
			Outputs map[string]struct{ Value [3]string }
		}
		tk.OK(t, json.Unmarshal([]byte(lines[len(lines)-1]), &last))
		tk.Equal(t, name, last.Outputs["seen"].Value, [3]string{awkward, "9007199254740993", "h"})
	}
}
