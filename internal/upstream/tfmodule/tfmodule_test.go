package tfmodule_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// texts holds files by path.
type texts map[string]string

func (files texts) fs() fstest.MapFS {
	mapped := fstest.MapFS{}
	for name, text := range files {
		mapped[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return mapped
}

func read(t *testing.T, files texts) *tfmodule.Module {
	t.Helper()
	module, err := tfmodule.Read(files.fs(), ".", tofudist.TofuRegistry)
	tk.OK(t, err)
	return module
}

func providersOf(module *tfmodule.Module) string {
	var lines []string
	for _, r := range module.Providers {
		address := strings.TrimPrefix(r.Provider.String(), tofudist.TofuRegistry+"/")
		lines = append(lines, strings.TrimSpace(address+" "+r.Constraint))
	}
	return strings.Join(lines, "; ")
}

func requiring(entries string) string {
	return "terraform {\n required_providers {\n" + entries + "\n}\n}\n"
}

func TestProvidersAreDeclaredOrImplied(t *testing.T) {
	module := read(t, texts{"main.tf": requiring(`
		k8s = { source = "Acme/Kube", version = ">= 2", configuration_aliases = [k8s.other] }
		old = "~> 1.2"
		own = { source = "tf.example.com/acme/own" }
		tf  = { source = "terraform.io/builtin/terraform" }`) + `
		provider "aws" { version = "5.1" }
		resource "k8s_thing" "a" {}
		resource "google_thing" "a" { provider = google-beta.west[each.key] }
		resource "azurerm_thing" "a" { provider = "k8s.other" }
		resource "terraform_data" "a" {}
		data "http" "a" {}
		ephemeral "random_password" "a" {}
		check "up" {
			data "dns_record" "a" {}
		}`})
	tk.Equal(t, "providers", providersOf(module), "acme/kube >= 2.0.0; hashicorp/aws 5.1.0; hashicorp/dns; "+
		"hashicorp/google-beta; hashicorp/http; hashicorp/old ~> 1.2; hashicorp/random; tf.example.com/acme/own")
	tk.Equal(t, "resources", module.Resources, 4)
}

func TestChildrenAddTheirProvidersUnderTheirOwnNames(t *testing.T) {
	files := texts{
		"root/main.tf": requiring(`db = { source = "acme/db", version = "< 3" }`) + `
			module "a" { source = "./a" }
			module "b" { source = "..\\shared" }`,
		"root/a/main.tf": `
			variable "hidden" {}
			resource "db_table" "t" {}
			module "again" { source = "../../shared/" }`,
		"shared/main.tf":      requiring(`other = { source = "acme/db", version = "~> 2.1, < 3.0.0" }`),
		"root/unused/main.tf": "not read",
	}
	module := tk.Must(tfmodule.Read(files.fs(), "root", tofudist.TofuRegistry))
	tk.Equal(t, "folders", fmt.Sprint(module.Dirs), "[root root/a shared]")
	tk.Equal(t, "providers", providersOf(module), "acme/db ~> 2.1, < 3.0.0; hashicorp/db")
	tk.Equal(t, "variables", len(module.Variables), 0)
	tk.Equal(t, "resources", module.Resources, 1)
}

func TestEachToolReadsItsOwnFiles(t *testing.T) {
	files := texts{
		"a.tf":        `variable "a_tf" {}`,
		"a.tofu":      `variable "a_tofu" {}`,
		"a.tf.json":   `{"variable": {"a_tf_json": {}}}`,
		"b.tf.json":   `{"variable": {"b_tf_json": {}}}`,
		"b.tofu.json": `{"variable": {"b_tofu_json": {}}}`,
		".hidden.tf":  "{", "a.tf~": "{", "#a.tf#": "{", "c.json": "{", "d.tf/x": "{",
	}
	for host, want := range map[string]string{
		tofudist.TofuRegistry:      "[a_tf_json a_tofu b_tofu_json]",
		tofudist.TerraformRegistry: "[a_tf a_tf_json b_tf_json]",
	} {
		var names []string
		for _, variable := range tk.Must(tfmodule.Read(files.fs(), ".", host)).Variables {
			names = append(names, variable.Name)
		}
		tk.Equal(t, host, fmt.Sprint(names), want)
	}
}

func TestOverridesComeLast(t *testing.T) {
	module := read(t, texts{
		"main.tf": requiring(`db = { source = "acme/db", version = "1.0.0" }`) + `
			terraform {
				backend "s3" {}
			}
			variable "size" { type = number }
			output "key" { value = 1 }
			resource "aws_thing" "a" {}
			module "child" { source = "acme/child/aws" }`,
		"a_override.tf": requiring(`db = { source = "other/db" }`) + `
			terraform {
				cloud {}
			}
			variable "size" { default = null }
			output "key" { sensitive = true }
			module "child" { source = "./child" }`,
		"override.tf.json": `{"resource": {"aws_thing": {"a": {"provider": "db.west"}}}}`,
		"child/main.tf":    "",
	})
	tk.Equal(t, "providers", providersOf(module), "other/db")
	tk.Equal(t, "backend", module.Backend, "cloud")
	tk.Equal(t, "its file", module.BackendFile, "a_override.tf")
	tk.Equal(t, "output", module.Outputs[0], tfmodule.Output{Name: "key", Sensitive: true})
	tk.Equal(t, "resources", module.Resources, 1)
	tk.Equal(t, "required", module.Variables[0].Required, false)
	declared, _, err := module.Variables[0].Type()
	tk.OK(t, err)
	tk.Equal(t, "type", typeexpr.TypeString(declared), "number")
}

func TestVariables(t *testing.T) {
	module := read(t, texts{
		"main.tf": `
			variable "spec" { type = object({ name = string, port = optional(number, 40 * 2) }) }
			variable "token" { sensitive = true }
			variable "zone" { type = list }
			variable "wrong" { type = strng }`,
		"a.auto.tfvars.json": `{"zone": []}`,
		"other.tfvars":       `token = "not loaded"`,
	})
	spec, _ := module.Variable("spec")
	declared, defaults, err := spec.Type()
	tk.OK(t, err)
	tk.Equal(t, "port is optional", declared.AttributeOptional("port"), true)
	tk.Equal(t, "its default", defaults.DefaultValues["port"].AsBigFloat().String(), "80")

	token, _ := module.Variable("token")
	tk.Equal(t, "token", token, tfmodule.Variable{Name: "token", Required: true, Sensitive: true})
	zone, _ := module.Variable("zone")
	tk.Equal(t, "zone is assigned", zone.Assigned, true)
	wrong, _ := module.Variable("wrong")
	_, _, err = wrong.Type()
	tk.Is(t, err, fault.ErrInvalid, "main.tf:5", "strng")
}

func TestANestedSettingIsFoundHoweverItIsWritten(t *testing.T) {
	for what, files := range map[string]texts{
		"block":  {"a.tf": "provider \"helm\" {\n kubernetes {\n config_path = \"~/k\"\n}\n}"},
		"object": {"a.tf": `provider "helm" { kubernetes = { "config_path" = "~/k", host = null } }`},
		"dynamic": {"a.tf": `provider "helm" {
			dynamic "kubernetes" {
				for_each = [1]
				content { config_path = "~/k" }
			}
		}`},
		"JSON": {"a.tf.json": `{"provider": {"helm": {"kubernetes": [{"config_path": "~/k"}]}}}`},
		"override": {
			"a.tf":        `provider "helm" { kubernetes = { host = "h" } }`,
			"override.tf": `provider "helm" { kubernetes = { config_path = "~/k" } }`,
		},
	} {
		settings := read(t, files).Configs[0].Settings
		tk.Equal(t, what, settings["kubernetes.config_path"].Text, "~/k")
		tk.Equal(t, what+": nested", settings["kubernetes"].Nested, true)
		tk.Equal(t, what+": how many", len(settings), 2)
	}
}

func TestAComputedSettingIsNotLiteral(t *testing.T) {
	module := read(t, texts{
		"a.tf":      "provider \"kubernetes\" {\n alias = \"b\"\n config_path = \"${var.home}/k\"\n}",
		"b.tf.json": `{"provider": {"kubernetes": {"config_path": "${var.home}/k"}}}`,
	})
	tk.Equal(t, "alias", module.Configs[0].Alias, "b")
	tk.Equal(t, "HCL", module.Configs[0].Settings["config_path"], tfmodule.Setting{File: "a.tf", Line: 3})
	tk.Equal(t, "JSON", module.Configs[1].Settings["config_path"], tfmodule.Setting{File: "b.tf.json", Line: 1})
}
