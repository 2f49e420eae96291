package variables_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const references = `{"networkId": {"value": "n"}, "subnetIds": [{"value": "s"}],
	"envVars": {"DB_HOST": {"value": "h"}}}`

func TestAReferenceTakesTheDeclaredShapeInEveryGeneration(t *testing.T) {
	for _, r := range []release{first, second, third, fourth} {
		r.expect(t, taking(`network_id = string, subnet_ids = set(string), env_vars = map(string)`), references,
			`{"env_vars": {"DB_HOST": "h"}, "network_id": "n", "subnet_ids": ["s"]}`)
		wrapped := taking(`
			network_id = object({ value = string, value_from = object({ name = string }) })
			subnet_ids = list(object({ value = optional(string) }))
			env_vars   = map(map(string))`)
		r.expect(t, wrapped, references, `{"env_vars": {"DB_HOST": {"value": "h"}},
			"network_id": {"value": "n", "value_from": null}, "subnet_ids": [{"value": "s"}]}`)
	}
}

func TestWithNoTypeEachGenerationKeepsItsOwnShapes(t *testing.T) {
	const spec = `{"line1": "a", "maxBytes": "5", "networkId": {"value": "n"}, "policy": {"someKey": [null, 1.5]},
		"targetCluster": {"clusterName": "c"}, "tier": "gold"}`
	const later = `{"line_1": "a", "max_bytes": "5", "network_id": "n", "policy": {"someKey": [null, 1.5]},
		"tier": "gold"}`
	first.expect(t, takingAny, spec, `{"line1": "a", "max_bytes": "5", "network_id": {"value": "n"},
		"policy": {"someKey": [null, 1.5]}, "target_cluster": {"cluster_name": "c"}, "tier": "gold"}`)
	second.expect(t, takingAny, spec, later)
	third.expect(t, `variable "spec" {}`, spec, later)
	fourth.expect(t, takingAny, spec, later)
}

func TestACustomResourceKeepsItsOwnSpelling(t *testing.T) {
	thirdProjected.expect(t, takingAny, `{"maxBytes": "5", "ingress": {"hostName": "h", "kind": "k"}}`,
		`{"ingress": {"hostName": "h", "kind": "k"}, "maxBytes": "5"}`)
	fourthProjected.expect(t, takingAny,
		`{"maxBytes": "-5", "matchAll": true, "targetPort": "80", "extraArgs": {"a_B": {"values": ["x"]}, "c": {}}}`,
		`{"extraArgs": {"a_B": ["x"], "c": []}, "maxBytes": -5, "targetPort": 80}`)
	const staysText = `{"maxBytes": "9007199254740993", "targetPort": "+80"}`
	fourthProjected.expect(t, takingAny, staysText, staysText)
}

func TestWithNoTypeTheModulesExpressionsDecide(t *testing.T) {
	third.expect(t, takingAny+`locals {
			ids    = [for s in var.spec.subnet_ids : s.value]
			either = try(var.spec.network_id.value, var.spec.network_id)
			vars   = var.spec.envVars
		}`, references, `{"envVars": {"DB_HOST": "h"}, "network_id": "n", "subnet_ids": [{"value": "s"}]}`)
}

func TestTheDeclaredTypeLeads(t *testing.T) {
	for _, c := range []struct{ what, attributes, spec, want string }{
		{"names", `displayName = string, line1 = string, IsPublic = bool`,
			`{"displayName": "a", "line1": "b", "isPublic": true}`,
			`{"IsPublic": true, "displayName": "a", "line1": "b"}`},
		{"an enum's number", `tier = number, mode = number`, `{"tier": "gold"}`, `{"mode": 0, "tier": 1}`},
		{"a policy as text", `policy = string`, `{"policy": {"a": [1]}}`, `{"policy": "{\"a\":[1]}"}`},
		{"text as a reference", `display_name = object({ value = string })`,
			`{"displayName": "a"}`, `{"display_name": {"value": "a"}}`},
		{"an empty reference", `network_id = string`, `{"networkId": {}}`, `{"network_id": ""}`},
		{"a port as text", `target_port = string`, `{"targetPort": "080"}`, `{"target_port": "080"}`},
		{"wrapped lists", `extra_args = map(object({ values = list(string) }))`,
			`{"extraArgs": {"a": {}}}`, `{"extra_args": {"a": {"values": []}}}`},
		{"a required selector", `target_cluster = object({ cluster_name = string })`,
			`{"targetCluster": {"clusterName": "c"}}`, `{"target_cluster": {"cluster_name": "c"}}`},
		{"an optional selector", `target_cluster = optional(any)`, `{"targetCluster": {"clusterName": "c"}}`, `{}`},
	} {
		t.Run(c.what, func(t *testing.T) { third.expect(t, taking(c.attributes), c.spec, c.want) })
	}
}

func TestOnlyARequiredAttributeGetsItsZeroValue(t *testing.T) {
	third.expect(t, taking(`
		display_name = string, is_public = bool, replicas = number, tier = string, mode = string
		subnet_ids = list(string), env_vars = map(string), line_1 = optional(string, "the module's own")`), `{}`,
		`{"display_name": "", "env_vars": {}, "is_public": false, "mode": "TCP", "replicas": 0, "subnet_ids": [],
		"tier": ""}`)
}

func TestWhatIsUnsetIsNullAndNotZeros(t *testing.T) {
	third.expect(t, taking(`port = number, ingress = object({ enabled = bool }), network_id = string`), `{}`,
		`{"ingress": null, "network_id": null, "port": null}`)
}

func TestAFilledValueFailsTheModulesOwnTestOfWhetherItIsSet(t *testing.T) {
	third.expect(t, taking(`display_name = string, network_id = string, is_public = bool`)+`locals {
			named  = var.spec.display_name != null
			joined = var.spec.network_id != ""
			public = var.spec.is_public != null ? var.spec.is_public : true
		}`, `{}`, `{"display_name": null, "is_public": false, "network_id": ""}`)
}

func TestAManifestWithNoSpecHasAnEmptyOne(t *testing.T) {
	got := tk.Must(third.build(t, taking(`replicas = number`), `{}`))
	tk.Equal(t, "required", string(got.JSON), `{"spec":{"replicas":0}}`)
	got = tk.Must(third.build(t, `variable "spec" { default = {} }`, `{}`))
	tk.Equal(t, "with a default", string(got.JSON), `{}`)
}

func TestWithNoModuleTheGenerationDecides(t *testing.T) {
	got := tk.Must(variables.Build(variables.Input{
		Schema: third.schema(t),
		Target: []byte(`{"apiVersion": "v", "metadata": {"name": "a"}, "spec": {"networkId": {"value": "n"}}}`),
	}))
	tk.Equal(t, "the variables", string(got.JSON), `{"metadata":{"name":"a"},"spec":{"network_id":"n"}}`)
}

func TestWithNoSchemaOnlyTheModulesTypeChangesTheManifest(t *testing.T) {
	module := moduleOf(t, taking(`network_id = string, tags = map(string), rest = any`))
	build := func(spec string) (variables.Variables, error) {
		manifest := `{"apiVersion": "v", "spec": ` + spec + `}`
		return variables.Build(variables.Input{Module: module, Target: []byte(manifest)})
	}
	got := tk.Must(build(`{"networkId": {"value": "n"}, "tags": {"aB": "c"}, "rest": {"dE": {"value": 1}}, "f": 1}`))
	tk.Equal(t, "the variables", string(got.JSON),
		`{"spec":{"network_id":"n","rest":{"dE":{"value":1}},"tags":{"aB":"c"}}}`)
	tk.Contains(t, got.Warnings[0], "spec.f has no effect")

	_, err := build(`{"networkId": {"valueFrom": {}}, "network_id": "n"}`)
	tk.Is(t, err, fault.ErrInvalid, "spec.networkId.valueFrom is a reference", "spec.network_id is written twice",
		"spec.tags is required by the module")
	_, err = variables.Build(variables.Input{Module: module, Target: []byte(`[]`)})
	tk.Is(t, err, fault.ErrInvalid, "not an object")
}
