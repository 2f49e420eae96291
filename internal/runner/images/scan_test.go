package images_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
)

func TestInYAML(t *testing.T) {
	hook := func(events string) string {
		return "{kind: Pod, metadata: {annotations: {helm.sh/hook: '" + events + "'}}, containers: [{image: a}]}"
	}
	cases := []struct{ name, documents, want string }{
		{"nothing", "# a comment\n---\n---\n", ""},
		{"every sort of container", `
kind: Pod
spec:
  containers: [{image: c}, {image: a}, {name: patched}, {image: ""}]
  initContainers: [{image: b}, {image: a}]
  ephemeralContainers: [{image: d}]
  volumes: [{image: {reference: e}}, {rbd: {image: disk}}]`, "a b c d e"},
		{"deep in a custom resource", "{kind: X, spec: {sets: [{pod: {spec: {containers: [{image: a}]}}}]}}", "a"},
		{"spec.image", "{kind: Prometheus, spec: {image: a}}\n---\n{kind: X, spec: {image: {tag: b}}}", "a"},
		{"a list", "{kind: List, items: [{kind: X, spec: {image: b}}, " + hook("test") + "]}", "b"},
		{"a definition", "{kind: CustomResourceDefinition, spec: {default: {containers: [{image: a}]}}}", ""},
		{"other fields called image", "{kind: ConfigMap, data: {image: a, containers: b}}", ""},
		{"a test", hook("test"), ""},
		{"an old test", hook("test-success"), ""},
		{"another hook", hook("pre-install"), "a"},
		{"a test and another hook", hook("test, post-install"), "a"},
		{"a repeated key", "containers:\n- image: a\n  image: b\n", "b"},
		{"anchors", "base: &base {image: a}\ncontainers: [{<<: *base}]", "a"},
		{"JSON", "{\n\t\"containers\": [{\"image\": \"x\\/a\"}]}\n{\"containers\": [{\"image\": \"b\"}]}", "b x/a"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			found, err := images.InYAML([]byte(c.documents))
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(found, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestInYAMLQuotesNothingOfWhatIsWrong(t *testing.T) {
	for documents, want := range map[string]string{
		"a: b\nc: hunter2: d\n":     "line 2 is not valid YAML",
		"a: b\n---\nc: *hunter2\n":  "document 2 is not valid YAML",
		"password: !!int hunter2\n": "document 1 is not valid YAML",
	} {
		_, err := images.InYAML([]byte(documents))
		if !errors.Is(err, fault.ErrInvalid) || err.Error() != want {
			t.Errorf("%q: got %v, want %s", documents, err, want)
		}
	}
}
