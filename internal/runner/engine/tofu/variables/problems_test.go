package variables_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAllThatDoesNotFitIsNamedAndNoValueQuoted(t *testing.T) {
	module := taking(`
		display_name = number, subnet_ids = string, env_vars = map(bool), dns_domain = string
		routes = list(object({ host_name = list(string) })), ingress = object({ class = string })
		account = object({ region = string })`) + `locals { class = var.spec.ingress.class }`
	_, err := third.build(t, module, `{"spec": {"displayName": "hunter2", "subnetIds": [{"value": "hunter2"}],
		"envVars": {"KEY": {"value": "hunter2"}}, "routes": [{"hostName": "hunter2"}], "account": {}}}`)
	tk.Is(t, err, fault.ErrInvalid,
		"spec.displayName is text, but the module takes a number",
		"spec.subnetIds is a list, but the module takes text",
		`spec.envVars["KEY"] is text, but the module takes true or false`,
		"spec.routes[0].hostName is text, but the module takes a list",
		"spec.dns_domain is required by the module, but the kind has no such field",
		"spec.ingress is not set, and the module cannot do without it",
		"spec.account.region is not set, and both the kind and the module require it")
	tk.Lacks(t, err.Error(), "hunter2")
}

func TestElementsThatHaveNoTypeInCommon(t *testing.T) {
	_, err := third.build(t, taking(`policy = map(any)`), `{"spec": {"policy": {"a": "hunter2", "b": []}}}`)
	tk.Is(t, err, fault.ErrInvalid, "spec does not fit")
	tk.Lacks(t, err.Error(), "hunter2")
}

func TestAnUnresolvedReferenceIsAnErrorInEveryShape(t *testing.T) {
	const manifest = `{"spec": {"subnetIds": [{"value": "a"}, {"valueFrom": {"name": "b"}}]}}`
	for _, module := range []string{
		takingAny,
		taking(`subnet_ids = list(string)`),
		taking(`subnet_ids = list(object({ value = optional(string), value_from = optional(any) }))`),
	} {
		for _, r := range []release{first, third} {
			_, err := r.build(t, module, manifest)
			tk.Is(t, err, fault.ErrInvalid, "spec.subnetIds[1].valueFrom is a reference that nothing resolves")
		}
	}
}

// warnedOf returns the path that each warning starts with.
func warnedOf(t *testing.T, module, manifest string) string {
	t.Helper()
	got, err := third.build(t, module, manifest)
	tk.OK(t, err)
	var paths []string
	for _, warning := range got.Warnings {
		tk.Lacks(t, warning, "hunter2")
		paths = append(paths, strings.Fields(warning)[0])
	}
	return strings.Join(paths, " ")
}

func metadataOf(attributes string) string {
	return strings.Replace(taking(attributes), "spec", "metadata", 1)
}

func TestWhatTheModuleWouldDropGetsOneWarning(t *testing.T) {
	got := warnedOf(t, metadataOf(`name = string`)+taking(`routes = list(object({}))`), `{
		"metadata": {"name": "a", "labels": {"team": "b", "planton.dev/provisioner": "tofu"}, "tags": ["c"]},
		"spec": {"displayName": "hunter2", "networkId": {"valueFrom": {}}, "ingress": {},
			"routes": [{"hostName": "a"}, {"hostName": "b", "class": "other"}]}}`)
	tk.Equal(t, "warned of", got, "metadata.labels metadata.tags spec.displayName spec.networkId spec.ingress "+
		"spec.routes[0].hostName spec.routes[1].class")
	tk.Equal(t, "with no variable", warnedOf(t, "", `{"metadata": {"name": "a"}, "spec": {"replicas": 1}}`), "spec")
}

func TestWhatNoEditWouldMendGetsNoWarning(t *testing.T) {
	got := warnedOf(t, metadataOf(``)+taking(``), `{
		"metadata": {"name": "a", "env": "b", "slug": "c",
			"labels": {"planton.dev/provisioner": "tofu", "tofu.openmcf.org/backend.key": "k"}},
		"spec": {"ingress": {"class": "nginx"}, "matchAll": true}}`)
	tk.Equal(t, "warned of", got, "")
}

func TestANamedClusterIsNotPassedOverInSilence(t *testing.T) {
	const manifest = `{"spec": {"targetCluster": {"clusterName": "prod"}}}`
	for _, attributes := range []string{``, `target_cluster = optional(any)`} {
		got := tk.Must(third.build(t, taking(attributes), manifest))
		tk.Equal(t, "warnings", len(got.Warnings), 1)
		tk.Contains(t, got.Warnings[0], "spec.targetCluster does not choose the cluster")
	}
}

func TestSteeringKeysDoNotStopAModuleThatTakesNoLabels(t *testing.T) {
	module := metadataOf(`labels = object({ key = string, value = string })`)
	got := tk.Must(third.build(t, module, `{"metadata": {"labels": {"planton.dev/provisioner": "tofu"}}}`))
	tk.Equal(t, "the variables", string(got.JSON), `{"metadata":{"labels":null}}`)
	_, err := third.build(t, module, `{"metadata": {"labels": {"team": "a"}}}`)
	tk.Is(t, err, fault.ErrInvalid, "metadata.labels.key is required")
}

func TestAnEmptyIDIsWarnedOfUnlessTheModuleTestsIt(t *testing.T) {
	module := metadataOf(`id = string`) + "locals { name = var.metadata.id }\n"
	tk.Equal(t, "untested", warnedOf(t, module, `{}`), "metadata.id")
	tk.Equal(t, "tested", warnedOf(t, module+`locals { has = var.metadata.id != "" }`, `{}`), "")
}
