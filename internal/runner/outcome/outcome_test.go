package outcome_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func written(t *testing.T, write func(io.Writer) error) string {
	var text strings.Builder
	tk.OK(t, write(&text))
	return text.String()
}

func golden(name string) string {
	return strings.ReplaceAll(string(tk.Must(os.ReadFile(filepath.Join("testdata", name)))), "\r\n", "\n")
}

func steps(actions ...engine.Action) (changes engine.Changes) {
	for i, action := range actions {
		changes.Steps = append(changes.Steps, engine.Step{Action: action, Type: "bucket", Name: fmt.Sprint("b", i)})
	}
	return changes
}

func plan() outcome.Run {
	database := outcome.Resource{
		Label: "Database/main", Kind: "Database", Name: "main", Env: "prod", File: "db.yaml:12",
		Tool: "tofu", Version: "v1.2.3", State: "s3://state/prod/main",
		Status: outcome.Changed, Took: 125 * time.Second,
		Changes: engine.Changes{
			Steps: []engine.Step{
				{Action: engine.Create, Type: "db_user", Name: "reader"},
				{Action: engine.Replace, Type: "db_instance", Name: "main", Fields: []string{"engine", "zone"}},
			},
			Outputs: []string{"host"},
		},
	}
	return outcome.Run{Operation: engine.Plan, Took: 130 * time.Second, Resources: []outcome.Resource{
		{Label: "Namespace/日本", Status: outcome.Unchanged, Took: 400 * time.Millisecond},
		database,
		{Label: "Job/report", Status: outcome.Waiting, Reason: "it needs host of Database/main"},
		{Label: "Bucket/logs", Status: outcome.Failed, Reason: "tofu failed:\n\taccess denied\n", Took: time.Second},
		{Label: "Job/rotate", Status: outcome.Skipped, Reason: "Bucket/logs failed"},
	}}
}

// many returns n resources like r, with # in the label and the reason replaced by a number.
func many(n int, r outcome.Resource) (resources []outcome.Resource) {
	for i := range n {
		each := r
		each.Label = strings.ReplaceAll(r.Label, "#", fmt.Sprint(i))
		each.Reason = strings.ReplaceAll(r.Reason, "#", fmt.Sprint(i))
		resources = append(resources, each)
	}
	return resources
}

// named returns a run that has text wherever a user's text can be.
func named(text string) outcome.Run {
	step := engine.Step{Action: engine.Delete, Type: text, Name: text, Fields: []string{text}}
	changes := engine.Changes{Steps: []engine.Step{step}, Outputs: []string{text}}
	resource := outcome.Resource{Label: text, Status: outcome.Failed, Reason: text, Changes: changes}
	return outcome.Run{Operation: engine.Apply, Resources: []outcome.Resource{resource}}
}

func TestAPlanInEachForm(t *testing.T) {
	tk.Equal(t, "the table", written(t, plan().WriteTable), golden("plan.txt"))
	tk.Equal(t, "the JSON", written(t, plan().WriteJSON), golden("plan.json"))
	tk.Equal(t, "the Markdown", written(t, plan().WriteMarkdown), golden("plan.md"))
}

func TestTheWordsSuitTheOperation(t *testing.T) {
	changes := steps(engine.Delete, engine.Update)
	r := outcome.Resource{Status: outcome.Changed, Changes: changes, Took: 3723 * time.Second}
	for op, want := range map[engine.Operation]string{
		engine.Plan:    "will change (1 to update, 1 to delete) in 1h02m03s",
		engine.Apply:   "changed (1 updated, 1 deleted) in 1h02m03s",
		engine.Refresh: "drifted (1 modified, 1 gone) in 1h02m03s",
		engine.Destroy: "destroyed (1 updated, 1 deleted) in 1h02m03s",
	} {
		tk.Equal(t, "the summary", r.Summary(op), want)
	}
	r = outcome.Resource{Status: outcome.Changed, Changes: engine.Changes{Outputs: []string{"a"}}}
	tk.Equal(t, "with only an output", r.Summary(engine.Plan), "will change (1 output to change)")
}

func TestALargeRunIsFolded(t *testing.T) {
	run := plan()
	skipped := outcome.Resource{Label: "Job/j#", Status: outcome.Skipped, Reason: "the run was interrupted"}
	run.Resources = append(run.Resources, many(1500, outcome.Resource{Label: "A/a#", Status: outcome.Unchanged})...)
	run.Resources = append(run.Resources, many(495, skipped)...)
	tk.Equal(t, "the table", written(t, run.WriteTable), golden("large.txt"))
}

func TestALongChainOfSkipsIsFolded(t *testing.T) {
	skipped := outcome.Resource{Label: "Job/j#", Status: outcome.Skipped, Reason: "it needs Job/before#"}
	run := outcome.Run{Operation: engine.Apply, Resources: many(2000, skipped)}
	table := written(t, run.WriteTable)
	tk.Contains(t, table, "Job/j19 ", "(1980 more)  skipped", "The reasons for 1980 more are left out")
	tk.Lacks(t, table, "Job/j20")
	tk.Contains(t, written(t, run.WriteMarkdown), "Left out for length: the reasons for 1980 resources.")
}

func TestAnEmptyRun(t *testing.T) {
	run := outcome.Run{Operation: engine.Destroy}
	tk.Equal(t, "the table", written(t, run.WriteTable), "Destroy: no resources. Took <1s.\n")
	tk.Equal(t, "the Markdown", written(t, run.WriteMarkdown), "### Destroy: no resources\n\nTook &lt;1s.\n")
	tk.Contains(t, written(t, run.WriteJSON), `"resources": []`, `"succeeded": true`, `"hasChanges": false`)
}

func TestEachStatusInJSON(t *testing.T) {
	type verdict struct{ Succeeded, HasChanges bool }
	for status, want := range map[outcome.Status]verdict{
		outcome.Unchanged:   {Succeeded: true},
		outcome.NotDeployed: {Succeeded: true},
		outcome.Changed:     {Succeeded: true, HasChanges: true},
		outcome.Waiting:     {Succeeded: true, HasChanges: true},
		outcome.Failed:      {},
		outcome.Skipped:     {},
		outcome.Interrupted: {},
	} {
		var got struct {
			verdict
			Totals    struct{ Statuses map[string]int }
			Resources []struct{ Status string }
		}
		run := outcome.Run{Operation: engine.Plan, Resources: []outcome.Resource{{Status: status}}}
		tk.OK(t, json.Unmarshal([]byte(written(t, run.WriteJSON)), &got))
		tk.Equal(t, string(status), got.verdict, want)
		tk.Equal(t, "the total under its name", got.Totals.Statuses[got.Resources[0].Status], 1)
	}
}

func TestNoFormDrivesATerminalOrARunner(t *testing.T) {
	const text = "::error::a\x1b\x7f\u009b\u202e\r::endgroup::\n ::error::##[error]b"
	run := named(text)
	for _, write := range []func(io.Writer) error{run.WriteTable, run.WriteJSON, run.WriteMarkdown} {
		for line := range strings.SplitSeq(written(t, write), "\n") {
			tk.Equal(t, "the line", line, terminal.Inert(terminal.Line(line)))
		}
	}
	var got struct{ Resources []struct{ Label string } }
	tk.OK(t, json.Unmarshal([]byte(written(t, run.WriteJSON)), &got))
	tk.Equal(t, "the label in JSON", got.Resources[0].Label, text)
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	run := named("`a|b\\|c @all #1 [d](http://e.test) </details>\n/merge\n```")
	tk.Equal(t, "the Markdown", written(t, run.WriteMarkdown), golden("names.md"))
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, filler := range []string{"a", "`", "|", "&", "日", "a\n"} {
		r := named("#" + strings.Repeat(filler, 300)).Resources[0]
		run := outcome.Run{Operation: engine.Apply, Resources: many(200, r)}
		text := written(t, run.WriteMarkdown)
		if len(text) > 63_000 {
			t.Errorf("with %q it has %d bytes", filler, len(text))
		}
		tk.Contains(t, text, "Left out for length: ", " rows of the table, the reasons for ", ", the steps of ")
		tk.Equal(t, "closed details", strings.Count(text, "</details>"), strings.Count(text, "<details>"))
	}
}

func TestADeletionIsTheLastToBeLeftOut(t *testing.T) {
	created := outcome.Resource{Label: "A/a#", Status: outcome.Changed, Changes: steps(engine.Create)}
	actions := append(slices.Repeat([]engine.Action{engine.Create}, 5000), engine.Delete)
	last := outcome.Resource{Label: "A/last", Status: outcome.Changed, Changes: steps(actions...)}
	run := outcome.Run{Operation: engine.Plan, Resources: append(many(1999, created), last)}
	tk.Contains(t, written(t, run.WriteMarkdown), "> - **to delete** `bucket b5000` in `A/last`",
		"| `A/last` | will change | **5000 to create, 1 to delete** |", "- delete  bucket b5000", " more steps\n")
}

func TestAFailedWriteIsReported(t *testing.T) {
	full := errors.New("the disk is full")
	reader, writer := io.Pipe()
	reader.CloseWithError(full)
	for _, write := range []func(io.Writer) error{plan().WriteTable, plan().WriteJSON, plan().WriteMarkdown} {
		tk.Is(t, write(writer), full)
	}
}
