package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// A module need not tell Pulumi that an output is secret: its schema may be all that says so.
// For such a kind Pulumi prints no outputs, and planton prints them masked.

// outputs are a stack's, by name.
type outputs map[string]json.RawMessage

// showOutputs performs the operation Outputs, in a folder that holds the project.
func (d *deployment) showOutputs(ctx context.Context, dir string) error {
	if err := d.refuseWrongPassphrase(ctx, dir); err != nil {
		return err
	}
	sensitive := d.sensitiveOutputs()
	if len(sensitive) == 0 {
		return d.visibly(ctx, dir, append([]string{"stack", "output", "--stack", d.stack.String()}, d.job.Args...)...)
	}
	names := slices.DeleteFunc(slices.Clone(d.job.Args), isJSON)
	if len(names) > 1 || len(names) == 1 && strings.HasPrefix(names[0], "-") {
		return fault.Invalid("%s has sensitive outputs, which planton must mask: pass only --json and one output's name, or add --show-secrets", d.ref.Kind)
	}
	all, err := d.readOutputs(ctx, dir, sensitive)
	if err != nil || d.job.Stdout == nil {
		return err
	}
	stdout, flush := d.masked(d.job.Stdout)
	defer flush()
	asJSON := slices.ContainsFunc(d.job.Args, isJSON)
	if len(names) == 1 {
		return all.printOne(stdout, names[0], asJSON)
	}
	if asJSON {
		return printJSON(stdout, all)
	}
	return all.printTable(stdout)
}

func isJSON(arg string) bool { return arg == "--json" || arg == "-j" }

// sensitiveOutputs returns those that must be masked in this job.
func (d *deployment) sensitiveOutputs() schema.SensitiveOutputs {
	if d.schema == nil || slices.Contains(d.job.Args, "--show-secrets") {
		return nil
	}
	return d.schema.SensitiveOutputs()
}

// readOutputs returns the stack's outputs, masked.
func (d *deployment) readOutputs(ctx context.Context, dir string, sensitive schema.SensitiveOutputs) (outputs, error) {
	var stdout bytes.Buffer
	cmd := exec.Command(d.pulumi.Path, "stack", "output", "--stack", d.stack.String(), "--json")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, d.env, &stdout, d.job.Stderr
	if err := supervise(ctx, cmd); err != nil {
		return nil, err
	}
	var all outputs
	if err := json.Unmarshal(stdout.Bytes(), &all); err != nil {
		return nil, fmt.Errorf("pulumi did not print the outputs of %s as JSON", d.stack) // the cause may quote a secret
	}
	for name := range all {
		if sensitive.Has(name) {
			all[name] = json.RawMessage(strconv.Quote(mask.Text))
		}
	}
	return all, nil
}

// reportOutputs ends an apply during which Pulumi printed none. The deploy has succeeded, whatever happens here.
func (d *deployment) reportOutputs(ctx context.Context, dir string, sensitive schema.SensitiveOutputs) {
	forPeople := !slices.ContainsFunc(d.job.Args, isJSON) && !slices.Contains(d.job.Args, "--suppress-outputs")
	if d.job.Stdout == nil || !forPeople {
		return
	}
	all, err := d.readOutputs(ctx, dir, sensitive)
	if err == nil {
		var table strings.Builder
		_ = all.printTable(&table) // writes to memory do not fail
		_, err = io.WriteString(d.job.Stdout, d.masker.String(table.String()))
	}
	if err != nil {
		d.Noticef("The outputs cannot be shown: %v", err)
	}
}

func printJSON[T any](w io.Writer, v T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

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
		return fault.Absent("the stack has no output %q; it has %s", name, strings.Join(slices.Sorted(maps.Keys(o)), ", "))
	}
	if asJSON {
		return printJSON(w, value)
	}
	_, err := fmt.Fprintln(w, o.text(name))
	return err
}

func (o outputs) printTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Outputs (%d):\n", len(o))
	for _, name := range slices.Sorted(maps.Keys(o)) {
		fmt.Fprintf(table, "    %s\t%s\n", name, o.text(name))
	}
	return table.Flush()
}
