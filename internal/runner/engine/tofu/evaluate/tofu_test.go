package evaluate_test

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// expressions has one on each line. Some fail, as they must in both.
const expressions = `var.spec
var.loose
[length("héé"), length({ a = 1 }), length(var.spec.ports), length(toset([1, 1]))]
length(null)
length(1)
[coalesce("", null, "a"), coalesce(null, 1, "b"), coalesce(var.spec.absent, "c"), coalesce([], ["a"])]
coalesce("", null)
coalesce({}, "a")
[coalescelist([], ["a"]), compact(["a", "", null]), concat(["a"], [1]), distinct([1, 1, 2]), flatten([[1], [[2]]])]
[lookup({ a = 1 }, "a"), lookup({ a = 1 }, "b", null), lookup(var.spec.labels, "b", 2), lookup({ a = null }, "a", 1)]
lookup({ a = 1 }, "b")
lookup(var.spec.labels, "a", [])
lookup(null, "a", 1)
[merge({ a = 1 }, null, { b = { c = 2 } }), merge(var.spec.labels, { z = 1 }), merge()]
[one([]), one(["a"]), one(toset(["b"])), index(["a", "b"], "b"), sum([1, "2", 0.5])]
one([1, 2])
index(["a"], "b")
sum([])
[alltrue([]), alltrue([true, "true"]), alltrue([true, null]), anytrue([]), anytrue([null, true])]
[replace("v1.2", ".", "-"), replace("v1.2", "/^v(\\d)/", "$1$1"), replace("a/b", "/", "-")]
replace("a", "/(/", "")
[regex("(\\d+)\\.(\\d+)", "v1.22"), regexall("a.", "abac"), can(regex("^x", "a"))]
[startswith("ab", "a"), endswith("ab", "a"), strcontains("abc", "b"), strrev("ab"), title("a b")]
startswith(null, "a")
[trim("?a?", "?"), trimprefix("v1", "v"), trimsuffix("a/", "/"), trimspace(" a\n"), chomp("a\n"), indent(2, "a\nb")]
[format("%s:%03d %v", "a", 7, [1]), formatlist("%s!", ["a", "b"]), join("-", [1, "b"]), split(",", ""), upper("é")]
[substr("abcdef", 1, -1), slice([1, 2, 3], 1, 2), element(["a", "b"], 3), range(1, 7, 2), reverse([1, 2])]
[keys(var.spec), values({ b = 1, a = 2 }), zipmap(["a"], [1]), sort(["b", "a"]), contains(["1"], 1)]
[setunion([1], [2]), setsubtract([1, 2], [2]), setintersection([1], [1]), setproduct(["a"], [1, 2])]
[abs(-1), ceil(1.2), floor(1.8), max(1, 2), min(1, 2), pow(2, 3), signum(-3), parseint("ff", 16), log(4, 2)]
[tostring(1), tostring(null), tonumber("1.50"), tobool("true"), tolist([1, "a"]), tomap({ a = 1, b = "c" })]
tonumber("a")
[base64encode("é"), base64decode("w6k="), sha256("a"), urlencode("a b/é"), basename("a/b.c"), dirname("a/b.c")]
base64decode("/w==")
[yamlencode(var.spec), yamlencode({ a = "yes", b = "1.0", c = "x\ny", d = [] }), jsonencode({ a = "<" })]
[yamldecode("a: yes\nb: 1.10\nc: [~]"), jsondecode("{\"a\": [1]}"), csvdecode("a\n1"), chunklist([1, 2, 3], 2)]
yamldecode("a: 1\n---\nb: 2")
[formatdate("YYYY", "2020-01-01T00:00:00Z"), timeadd("2020-01-01T00:00:00Z", "1h"), nonsensitive(sensitive("a"))]
[try(var.spec.absent, "a"), try(var.spec.other, "b"), try(var.spec.ports[5], "c"), can(var.spec.labels.z)]
var.loose.none != null && var.loose.none.on
[{ for k, v in var.spec.labels : v => k... }, var.spec.ports[*].number, true ? 1 : "a"]
[path.module, path.root, file("${path.module}/a.tpl"), fileexists("a.tpl"), fileexists("none")]
[fileset(".", "*/*.yaml"), fileset("${path.module}/more", "*"), fileset("none", "*")]
file("none")
templatefile("a.tpl", { names = ["a", "b"] })
templatefile("a.tpl", {})`

func TestExpressionsAreThoseOfTofu(t *testing.T) {
	tofu := tk.Need(t, "tofu")
	const variables = `{"spec": {"ports": [{"number": "80"}], "dropped": 1, "labels": null}, "loose": {"none": null}}`
	module := files{
		"a.tpl":       "%{ for name in names ~}\n- ${upper(name)}\n%{ endfor ~}",
		"more/a.yaml": "",
		"variables.tf": `
			variable "loose" {}
			variable "spec" {
				type = object({
					absent = optional(string)
					labels = optional(map(string), { a = 1 })
					ports  = list(object({ number = number, protocol = optional(string, "TCP") }))
				})
			}`,
	}
	cases := strings.Split(expressions, "\n")
	var tried []string
	for _, expression := range cases {
		tried = append(tried, fmt.Sprintf(`try(jsonencode(%s), "fails")`, expression))
	}
	module["locals.tf"] = "locals {\n results = [\n" + strings.Join(tried, ",\n") + "\n]\n}\n"

	dir := t.TempDir()
	for name, text := range module {
		tk.WriteFile(t, filepath.Join(dir, name), text)
	}
	tk.WriteFile(t, filepath.Join(dir, "given.tfvars.json"), variables)
	cmd := exec.Command(tofu, "-chdir="+dir, "console", "-no-color", "-var-file=given.tfvars.json")
	cmd.Env = tk.AwayFromHome(t)
	cmd.Stdin = strings.NewReader(`base64encode(join("\n", local.results))`)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	decoded := tk.Must(base64.StdEncoding.DecodeString(strings.Trim(string(output), "\"\n")))
	want := strings.Split(string(decoded), "\n")
	tk.Equal(t, "tofu's results", len(want), len(cases))

	for i, expression := range cases {
		module["main.tf"] = fmt.Sprintf(`data "http" "result" { url = local.results[%d] }`, i)
		tk.Equal(t, expression, lines(surveyOf(t, module, variables)), "file "+want[i])
	}
}
