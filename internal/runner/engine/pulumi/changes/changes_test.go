package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/changes"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	summary = `{"summaryEvent": {}}`
	unknown = `"04da6b54-80e4-46f7-96ec-b56ff0331ba9"`
	secret  = `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"[secret]"}`
)

func event(kind, op, resourceType, more string) string {
	const format = `{%q: {"metadata": {"op": %q, "type": %q, "urn": "urn:pulumi:dev::demo::%[3]s::%s}}}`
	return fmt.Sprintf(format, kind, op, resourceType, more)
}

func done(op string) string {
	return event("resOutputsEvent", op, "a:b:C", `x::y", "diffs": ["size"], "old": {"custom": true}`)
}

func outputs(before, after string) string {
	states := fmt.Sprintf(`s", "old": {"outputs": {%s}}, "new": {"outputs": {%s}}`, before, after)
	return event("resOutputsEvent", "same", "pulumi:pulumi:Stack", states)
}

func TestStepsAndOutputs(t *testing.T) {
	provider := func(name string) string {
		return event("resOutputsEvent", "create", "pulumi:providers:aws", name+`", "new": {"custom": true}`)
	}
	unknowns := outputs(`"a": 1, "b": {"c": [1]}`, `"a": `+unknown+`, "b": {"c": [`+unknown+`]}, "d": `+unknown)
	const replaced = "{[{replace a:b:C x::y [size]}] []}"
	for name, c := range map[string]struct{ log, want string }{
		"nothing":            {done("same") + done("refresh") + done("read") + provider("default_1_0"), "{[] []}"},
		"a named provider":   {provider("eu"), "{[{create pulumi:providers:aws eu []}] []}"},
		"a component":        {event("resourcePreEvent", "create", "a:b:G", `g"`), "{[{create a:b:G g []}] []}"},
		"a step only begun":  {strings.Replace(done("update"), "resOutputs", "resourcePre", 1), "{[] []}"},
		"a preview":          {strings.Replace(done("update"), `{"meta`, `{"planning": true, "meta`, 1), "{[] []}"},
		"a new operation":    {done("mend"), "{[{update a:b:C x::y [size]}] []}"},
		"create, delete":     {done("create-replacement") + done("replace") + done("delete-replaced"), replaced},
		"delete, create":     {done("delete-replaced") + done("replace") + done("create-replacement"), replaced},
		"half a replacement": {done("delete-replaced") + done("replace"), "{[{delete a:b:C x::y []}] []}"},
		"outputs":            {outputs(`"a": 1, "b": 1, "c": 1`, `"a": 1, "b": 2, "d": 1`), "{[] [b c d]}"},
		"idle unknowns":      {unknowns, "{[] []}"},
		"real unknowns":      {unknowns + done("delete"), "{[{delete a:b:C x::y []}] [a b d]}"},
		"beside an unknown":  {outputs(`"a": [1, 1]`, `"a": [2, `+unknown+`]`), "{[] [a]}"},
	} {
		log := changes.ReadLog([]byte(c.log+summary), engine.Apply)
		tk.Equal(t, name, fmt.Sprint(log.Changes()), c.want)
		tk.Equal(t, name+": whole", log.IsWhole, true)
	}
}

func TestALogThatBreaksOffIsNotWhole(t *testing.T) {
	log := changes.ReadLog([]byte(done("create")+`{"resOut`+summary), engine.Apply)
	tk.Equal(t, "whole", log.IsWhole, false)
	tk.Equal(t, "steps", len(log.Changes().Steps), 1)
}

func TestSecretsThatLookAlikeAreVeiled(t *testing.T) {
	text := outputs(`"a": `+secret+`, "b": 1`, `"a": `+secret+`, "b": `+secret)
	log := changes.ReadLog([]byte(text), engine.Apply)
	tk.Equal(t, "veiled", fmt.Sprint(log.Veiled()), "[a]")
	tk.Equal(t, "changed", fmt.Sprint(log.Changes().Outputs), "[b]")
	if _, err := changes.UpdatedOutputs([]byte("{}")); err == nil {
		t.Error("a plan with no stack passes for one with no changes")
	}
}

func TestADestroyOnlyDeletes(t *testing.T) {
	gone := strings.Replace(outputs(`"a": 1`, ""), "same", "delete", 1)
	text := event("resourcePreEvent", "create", "a:b:G", `g"`) + done("delete") + gone + outputs(`"a": 1`, `"a": 1`)
	log := changes.ReadLog([]byte(text), engine.Destroy)
	tk.Equal(t, "the changes", fmt.Sprint(log.Changes()), "{[{delete a:b:C x::y []}] [a]}")
}
