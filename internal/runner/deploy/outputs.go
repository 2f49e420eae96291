package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// A module need not tell its engine that an output is secret: its schema may be all that says so.
// For such a kind the engine prints no outputs, and planton prints them masked.

// outputs are ready to be printed.
type outputs engine.OutputValues

func maskedOutputs(ctx context.Context, execution engine.Execution, task engine.Task) (outputs, error) {
	values, err := execution.Outputs(ctx, task.ShowsSecrets())
	if err != nil {
		return nil, err
	}
	masked := outputs(maps.Clone(values))
	for name := range masked {
		if task.HiddenOutputs.Has(name) {
			masked[name] = json.RawMessage(strconv.Quote(mask.Text))
		}
	}
	return masked, nil
}

// ShowOutputs performs the operation Outputs, and masks those that the task hides.
func ShowOutputs(ctx context.Context, execution engine.Execution, task engine.Task) error {
	names := task.OutputNames()
	isPlain := len(names) == 0 || len(names) == 1 && !strings.HasPrefix(names[0], "-")
	if !isPlain && !execution.PrintsOutputs() {
		return fault.Invalid("outputs takes only --json, --show-secrets and, after --, one output's name")
	}
	if !isPlain {
		return fault.Invalid("%s has sensitive outputs, which planton must mask: "+
			"pass only --json and one output's name, or add --show-secrets", task.Ref.Kind)
	}
	all, err := maskedOutputs(ctx, execution, task)
	if err != nil || task.Stdout == nil {
		return err
	}
	stdout, flush := task.Masked(task.Stdout)
	defer flush()
	if len(names) == 1 {
		return all.printOne(stdout, names[0], task.PrintsJSON())
	}
	if task.PrintsJSON() {
		return printJSON(stdout, all)
	}
	_, err = io.WriteString(stdout, all.table())
	return err
}

// reportOutputs ends an apply during which the engine printed none. The deploy has succeeded, whatever happens here.
func reportOutputs(ctx context.Context, execution engine.Execution, task engine.Task, reporter report.Reporter) {
	if task.Stdout == nil || task.PrintsJSON() || slices.Contains(task.Args, "--suppress-outputs") {
		return
	}
	all, err := maskedOutputs(ctx, execution, task)
	if err == nil {
		_, err = io.WriteString(task.Stdout, task.SecretValues.String(all.table()))
	}
	if err != nil {
		reporter.Noticef("The outputs cannot be shown: %v", err)
	}
}

func printJSON[T any](w io.Writer, v T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func (o outputs) names() []string { return slices.Sorted(maps.Keys(o)) }

// text returns a string as it is, and any other value as JSON on one line.
func (o outputs) text(name string) string {
	var text string
	if bytes.HasPrefix(o[name], []byte(`"`)) && json.Unmarshal(o[name], &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, o[name]) // it was decoded from JSON
	return compact.String()
}

func (o outputs) printOne(w io.Writer, name string, asJSON bool) error {
	value, ok := o[name]
	if !ok {
		return fault.Absent("the stack has no output %q; it has %s", name, strings.Join(o.names(), ", "))
	}
	if asJSON {
		return printJSON(w, value)
	}
	_, err := fmt.Fprintln(w, o.text(name))
	return err
}

func (o outputs) table() string { return OutputsTable("Outputs", engine.OutputValues(o)) }

// OutputsTable lists outputs for people, below a title.
func OutputsTable(title string, values engine.OutputValues) string {
	o := outputs(values)
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s (%d):\n", title, len(o))
	for _, name := range o.names() {
		fmt.Fprintf(table, "    %s\t%s\n", name, o.text(name))
	}
	_ = table.Flush() // writes to memory do not fail
	return out.String()
}
