package changes_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/changes"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// The files in testdata are what OpenTofu 1.11 and Terraform 1.11 printed for one apply.
func printed(name string) string { return string(tk.Must(os.ReadFile("testdata/" + name))) }

func describe(c engine.Changes) string {
	var lines []string
	for _, step := range c.Steps {
		lines = append(lines, fmt.Sprint(step.Action, " ", step.Name, step.Fields))
	}
	slices.Sort(lines)
	return fmt.Sprint(strings.Join(lines, ", "), " ", c.Outputs)
}

func TestEveryKindOfStepIsRead(t *testing.T) {
	const steps = `create each["a \"b\": c"][], create taken[], delete forgot[], delete gone[], ` +
		`replace re[%s], update new[], update up[%s] [gone id key]`
	withFields := fmt.Sprintf(steps, "triggers_replace", "input output")
	for name, want := range map[string]string{
		"tofu.txt": withFields, "terraform.txt": withFields, "colour.txt": withFields,
		"tofu.jsonl": fmt.Sprintf(steps, "", ""),
	} {
		planned, err := changes.Read([]byte(printed(name))).Planned()
		tk.OK(t, err)
		tk.Equal(t, name, describe(planned), want)
		tk.Equal(t, "the type", planned.Steps[0].Type, "terraform_data")
	}
}

func TestAnApplyThatStopsHasDoneOnlyWhatItReported(t *testing.T) {
	for name, fields := range map[string]string{"tofu.txt": "input output", "tofu.jsonl": ""} {
		part, _, _ := strings.Cut(printed(name), "terraform_data.re: Creating...")
		run := changes.Read([]byte(part))
		want := `create each["a \"b\": c"][], delete gone[], delete re[], update up[` + fields + `] []`
		tk.Equal(t, name, describe(run.DoneIn(run)), want)
	}
}

func TestWhatIsNoWholePlanIsAnError(t *testing.T) {
	start, _, _ := strings.Cut(printed("tofu.txt"), "\nPlan: 1")
	for name, text := range map[string]string{
		"nothing":        "",
		"no end":         start,
		"an unread step": strings.Replace(printed("tofu.txt"), `  - resource "`, `  - thing "`, 1),
	} {
		if _, err := changes.Read([]byte(text)).Planned(); err == nil {
			t.Errorf("%s: there is no error", name)
		}
	}
}

const drift = `Note: Objects have changed outside of OpenTofu

  # module.a["local_file."].local_file.page[0] has been deleted
  - resource "local_file" "page" {
      - id = "1" -> null
    }

`

func TestPlansWithNoTotals(t *testing.T) {
	const deleted = `delete module.a["local_file."].page[0][] []`
	for text, want := range map[string]string{
		drift + "No changes. Your infrastructure matches the configuration.\n":         " []",
		drift + "This is a refresh-only plan, so OpenTofu will not take any actions\n": deleted,
		"Changes to Outputs:\r\n  ~ a = {\r\n      + b = 1\r\n    }\r\n\r\nYou can":    " [a]",
	} {
		planned, err := changes.Read([]byte(text)).Planned()
		tk.OK(t, err)
		tk.Equal(t, text, describe(planned), want)
	}
}

func TestDriftIsWhatDiffersBetweenTwoStates(t *testing.T) {
	const state = `{"outputs": {"a": {"value": %d}, "b": {"value": 1}}, "resources": [
		{"mode": "data", "type": "t", "name": "read", "instances": [{"attributes": {"size": %[1]d}}]},
		{"mode": "managed", "module": "module.m", "type": "t", "name": "r", "instances": [
			{"index_key": "same", "attributes": {"tags": %s}},
			{"index_key": "grown", "attributes": {"id": 1, "size": %[1]d}} %[3]s]}]}`
	before := fmt.Appendf(nil, state, 1, "null", `, {"index_key": "gone"}`)
	found, err := changes.Drift(before, fmt.Appendf(nil, state, 2, "{}", ""))
	tk.OK(t, err)
	tk.Equal(t, "the drift", describe(found), `delete module.m.r["gone"][], update module.m.r["grown"][size] [a]`)
	if _, err := changes.Drift(before, nil); err == nil {
		t.Error("no state passes for one")
	}
}
