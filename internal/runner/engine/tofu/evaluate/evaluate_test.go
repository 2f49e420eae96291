package evaluate_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/evaluate"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

type files map[string]string

func moduleOf(root string, texts files) modules.Module {
	module := modules.Module{Files: map[string]modules.File{}, Root: root}
	disk := fstest.MapFS{}
	for name, text := range texts {
		module.Files[name] = modules.File{Data: []byte(text)}
		disk["home/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	module.Declared = tk.Must(tfmodule.Read(disk, "home/"+root, tofudist.TofuRegistry))
	return module
}

// surveyOf takes a question mark in the variables for the marker of what is unknown.
func surveyOf(t *testing.T, texts files, variables string) survey.Findings {
	t.Helper()
	variables = strings.ReplaceAll(variables, "?", survey.Unknown)
	found, err := evaluate.Survey(moduleOf(".", texts), []byte(variables))
	tk.OK(t, err)
	return found
}

// lines lists all but the charts' values.
func lines(found survey.Findings) string {
	var all []string
	for _, chart := range found.Charts {
		const format = "chart %s %s %q as %s/%s"
		line := fmt.Sprintf(format, chart.Repository, chart.Name, chart.Version, chart.Namespace, chart.Release)
		all = append(all, line)
	}
	add := func(label string, items []string) {
		for _, item := range items {
			all = append(all, label+" "+item)
		}
	}
	add("file", found.Files)
	add("image", found.Images)
	add("gap:", found.Gaps)
	add("image gap:", found.ImageGaps)
	return strings.Join(all, "\n")
}

func expect(t *testing.T, found survey.Findings, want ...string) {
	t.Helper()
	if got := lines(found); got != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func release(arguments string) string {
	return `resource "helm_release" "app" {
		name       = "web"
		repository = "https://charts.test"
		chart      = "app"
		` + arguments + "\n}\n"
}

const later = "a value that is known only at deploy time"

func TestAChartComesFromVariablesLocalsAndOtherResources(t *testing.T) {
	module := files{"main.tf": `
		variable "spec" {
			type = object({ namespace = string, create = optional(bool, true), version = optional(string, "v1.2.3") })
		}
		locals {
			version   = trimprefix(local.written, "v")
			written   = var.spec.version
			namespace = try(kubernetes_namespace.own[0].metadata[0].name, var.spec.namespace)
		}
		resource "kubernetes_namespace" "own" {
			count = var.spec.create ? 1 : 0
			metadata { name = "own-${var.spec.namespace}" }
		}
		` + release("version = local.version\n namespace = local.namespace")}
	expect(t, surveyOf(t, module, `{"spec": {"namespace": "a"}}`), `chart https://charts.test app "1.2.3" as own-a/web`)
	expect(t, surveyOf(t, module, `{"spec": {"namespace": "a", "create": false, "version": "2.0.0"}}`),
		`chart https://charts.test app "2.0.0" as a/web`)
	expect(t, surveyOf(t, module, `{"spec": {"namespace": "?"}}`), `chart https://charts.test app "1.2.3" as /web`)
	expect(t, surveyOf(t, module, `{"spec": {"namespace": "a", "version": "v?"}}`),
		"gap: the version of helm_release.app depends on "+later)
	expect(t, surveyOf(t, module, ""), "gap: the version of helm_release.app depends on var.spec, which has no value")
}

func TestWhatIsUnknownNeverGivesTheFallback(t *testing.T) {
	const rest = `
		variable "given" {}
		locals {
			broken = var.given.absent
			ring   = local.ring
		}
		resource "random_pet" "p" { prefix = "a" }
		resource "random_pet" "kept" {
			prefix = "a"
			lifecycle { ignore_changes = all }
		}
		resource "random_pet" "some" { count = length(var.given.later) }
		data "registry" "newest" { version = "latest" }
		`
	for expression, cause := range map[string]string{
		`try(var.given.later, "1")`:                     later,
		`try(var.given.keyed.a, "1")`:                   later,
		`coalesce(var.given.later, "1")`:                later,
		`can(regex("^v", var.given.later)) ? "2" : "1"`: later,
		`try(random_pet.p.id, "1")`:                     "(random_pet.p)",
		`try(random_pet.p.keepers.a, "1")`:              "(random_pet.p)",
		`lookup(random_pet.p, "id", "1")`:               "(random_pet.p)",
		`try(random_pet.kept.prefix, "1")`:              "(random_pet.kept)",
		`try(random_pet.some[3].id, "1")`:               "(random_pet.some)",
		`data.registry.newest.version`:                  "(data.registry.newest)",
		`try(terraform.workspace, "1")`:                 later,
		`try(uuid(), "1")`:                              "the function uuid",
		`try(provider::x::y("a"), "1")`:                 "the function provider::x::y",
		`try(templatefile("unsupported.tpl", {}), "1")`: later,
		`try(templatefile("endless.tpl", {}), "1")`:     later,
		`try(file("../outside"), "1")`:                  later,
		`try(file("/main.tf"), "1")`:                    later,
		`fileexists("~/version") ? "2" : "1"`:           later,
		`try(one(fileset(".", "**/*.none")), "1")`:      later,
		`try(local.broken, "1")`:                        "cannot be evaluated, at rest.tf:4",
		`try(local.ring, "1")`:                          "refers to itself",
		`try(local.absent, "1")`:                        "local.absent, which is not declared",
		`tonumber(var.given.secret)`:                    "cannot be evaluated, at main.tf:5",
		`[var.given.secret]`:                            "the wrong type",
	} {
		t.Run(expression, func(t *testing.T) {
			module := files{
				"main.tf":         release("version = " + expression),
				"rest.tf":         rest,
				"unsupported.tpl": "${timestamp()}",
				"endless.tpl":     `${templatefile("endless.tpl", {})}`,
			}
			found := surveyOf(t, module, `{"given": {"later": "?", "keyed": {"?": "2"}, "secret": "hunter2"}}`)
			tk.Equal(t, "charts", len(found.Charts), 0)
			tk.Contains(t, lines(found), "gap: the version of helm_release.app depends on ", cause)
			tk.Lacks(t, lines(found), "hunter2")
		})
	}
}

func TestASureFailureGivesTheFallbackBesideWhatIsUnknown(t *testing.T) {
	module := files{"main.tf": `variable "spec" {}` + "\n" + release(`version = try(var.spec.version, "1.0.0")`)}
	expect(t, surveyOf(t, module, `{"spec": {"host": "?"}}`), `chart https://charts.test app "1.0.0" as default/web`)
}

func TestEachSortOfChart(t *testing.T) {
	found := surveyOf(t, files{"charts/own/Chart.yaml": "name: own", "main.tf": `
		data "helm_template" "whole" {
			chart = "oci://registry.test/charts/a"
			devel = true
		}
		resource "helm_release" "own" { chart = "${path.module}/charts/own" }
		resource "helm_release" "updated" {
			repository        = "./charts"
			chart             = "own"
			dependency_update = true
		}
		resource "helm_release" "alias" { chart = "stable/redis" }
		resource "helm_release" "where" {
			repository = aws_ecr_repository.r.url
			chart      = "a"
		}
		resource "helm_release" "off" {
			chart = "oci://registry.test/charts/off"
			lifecycle { enabled = false }
		}`}, "")
	expect(t, found,
		`chart  oci://registry.test/charts/a "" as default/`,
		"gap: helm_release.updated may download the dependencies of its chart",
		"gap: the chart of helm_release.alias is not in the module, and has no repository URL",
		"gap: the repository of helm_release.where depends on "+later,
		"image gap: the chart of helm_release.own is inside the module, and is not rendered",
		"image gap: the chart of helm_release.updated is inside the module, and is not rendered")
	tk.Equal(t, "devel", found.Charts[0].Devel, true)
}

func TestFilesAndPrograms(t *testing.T) {
	expect(t, surveyOf(t, files{"main.tf": `
		variable "later" {}
		data "http" "counted" {
			count = 2
			url   = "https://files.test/${count.index}"
		}
		data "http" "keyed" {
			for_each = { a = "x", hunter2 = var.later }
			url      = "https://files.test/${each.key}/${each.value}"
		}
		data "http" "perhaps" {
			count = var.later == "" ? 0 : 1
			url   = "https://files.test/perhaps"
		}
		data "http" "endless" {
			count = 1e9
			url   = "https://files.test/0"
		}
		data "http" "posted" {
			url    = "https://files.test/posted"
			method = "POST"
		}
		data "external" "script" { program = ["sh"] }
		resource "terraform_data" "run" {
			provisioner "local-exec" { command = "true" }
		}
		resource "terraform_data" "never" {
			count = 0
			provisioner "local-exec" { command = "true" }
		}
		resource "kubernetes_secret" "harmless" { count = length(var.later) }`}, `{"later": "?"}`),
		"file https://files.test/0",
		"file https://files.test/1",
		"file https://files.test/a/x",
		"file https://files.test/perhaps",
		"gap: the URL of data.http.keyed depends on "+later,
		"gap: the number of instances of data.http.perhaps depends on "+later,
		"gap: the number of instances of data.http.endless depends on more instances than planton evaluates",
		"gap: data.http.posted sends a request other than GET, which cannot be pinned",
		"gap: data.external.script runs a program, which may download anything",
		"gap: terraform_data.run has a local-exec provisioner, which may download anything")
}

func TestChildModules(t *testing.T) {
	module := moduleOf("root", files{
		"root/main.tf": `
			module "parts" {
				source   = "../part"
				for_each = toset(["a", "b"])
				name     = each.key
				host     = null
			}
			data "http" "after" { url = "${module.parts["b"].url}.sig" }`,
		"part/version": "7\n",
		"part/main.tf": `
			variable "name" {}
			variable "host" {
				default  = "files.test"
				nullable = false
			}
			data "http" "own" { url = "https://${var.host}/${var.name}/${chomp(file("${path.module}/version"))}" }
			data "http" "next" { url = data.http.own.response_body }
			output "url" { value = data.http.own.url }`,
	})
	expect(t, tk.Must(evaluate.Survey(module, nil)),
		"file https://files.test/a/7",
		"file https://files.test/b/7",
		"file https://files.test/b/7.sig",
		"gap: the URL of module.parts.data.http.next depends on "+later+" (module.parts.data.http.own)")
}

func TestOverridesAndFilesOfValues(t *testing.T) {
	expect(t, surveyOf(t, files{
		"main.tf": `
			variable "a" {}
			variable "b" {}
			variable "c" { default = "default" }
			locals { d = "first" }
			data "http" "f" { url = "https://files.test/first" }`,
		"override.tf.json": `{
			"variable": {"c": {"default": "override"}},
			"locals": {"d": "override"},
			"data": {"http": {"f": {"url": "https://files.test/${var.a}/${var.b}/${var.c}/${local.d}"}}}}`,
		"terraform.tfvars": "a = \"plain\"\nb = \"plain\"",
		"a.auto.tfvars":    "a = \"auto\"\nb = \"auto\"",
	}, `{"a": "given"}`), "file https://files.test/given/auto/override/override")
}

func TestBadVariablesAreRefusedWithoutTheirValue(t *testing.T) {
	module := moduleOf(".", files{"main.tf": `variable "ports" { type = map(number) }`})
	for variables, words := range map[string]string{
		`{"ports": {"hunter2": "hunter2"}}`: "the variable ports",
		`["hunter2"]`:                       "not a JSON object",
		`{"ports": hunter2`:                 "not a JSON object",
	} {
		_, err := evaluate.Survey(module, []byte(variables))
		tk.Is(t, err, fault.ErrInvalid, words)
		tk.Lacks(t, err.Error(), "hunter2")
	}
}

func TestTheImagesOfWorkloads(t *testing.T) {
	expect(t, surveyOf(t, files{"main.tf": `
		variable "sidecars" { type = list(object({ image = string })) }
		resource "kubernetes_cron_job_v1" "job" {
			spec {
				job_template {
					spec {
						template {
							spec {
								init_container { image = "setup:1" }
								dynamic "container" {
									for_each = var.sidecars
									iterator = sidecar
									content { image = sidecar.value.image }
								}
							}
						}
					}
				}
			}
		}`}, `{"sidecars": [{"image": "proxy:2"}, {"image": "app:?"}]}`),
		"image setup:1",
		"image proxy:2",
		"image gap: an image of kubernetes_cron_job_v1.job depends on "+later)
}

func TestTheImagesOfManifests(t *testing.T) {
	expect(t, surveyOf(t, files{"main.tf": `
		variable "later" {}
		data "http" "crds" { url = "https://files.test/crds.yaml" }
		resource "kubernetes_manifest" "pod" {
			manifest = {
				apiVersion = "v1"
				kind       = "Pod"
				metadata   = { name = var.later }
				spec       = { containers = [{ name = "a", image = "a:1" }, { name = "b", image = "b:${var.later}" }] }
			}
		}
		resource "kubectl_manifest" "text" {
			yaml_body = <<-YAML
				apiVersion: v1
				kind: Pod
				metadata: {name: ${var.later}}
				spec: {containers: [{name: c, image: "c:3"}]}
			YAML
		}
		resource "kubectl_manifest" "given" { yaml_body = var.later }
		resource "kubectl_manifest" "broken" { yaml_body = "a: [" }
		resource "kubectl_manifest" "fetched" {
			for_each  = toset(split("---", data.http.crds.response_body))
			yaml_body = each.value
		}
		resource "kubectl_manifest" "changed" { yaml_body = replace(data.http.crds.response_body, "a:1", "a:2") }
		resource "kubernetes_pod" "twin" {
			spec {
				container { image = "${kubernetes_manifest.pod.manifest.spec.containers[0]["image"]}-debug" }
			}
		}`}, `{"later": "?"}`),
		"file https://files.test/crds.yaml",
		"image a:1",
		"image c:3",
		"image a:1-debug",
		"image gap: an image of kubernetes_manifest.pod depends on "+later,
		"image gap: the manifest of kubectl_manifest.given depends on "+later,
		"image gap: the manifest of kubectl_manifest.broken depends on text that is not YAML",
		"image gap: the manifest of kubectl_manifest.changed depends on "+later+" (data.http.crds)")
}
