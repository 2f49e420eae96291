package pulumi

import (
	"io"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func TestPulumisCommandForEachOperation(t *testing.T) {
	for _, c := range []struct {
		op                    engine.Operation
		unattended, confirmed string
	}{
		{engine.Plan, "preview --stack dev", "preview --stack dev"},
		{engine.Apply, "up --stack dev --yes --skip-preview", "up --stack dev"},
		{engine.Refresh, "refresh --stack dev --yes", "refresh --stack dev --yes"},
		{engine.Destroy, "destroy --stack dev --yes --run-program", "destroy --stack dev --run-program"},
		{engine.Remove, "stack rm --stack dev --yes", "stack rm --stack dev"},
		{engine.Cancel, "cancel --stack dev --yes", "cancel --stack dev --yes"},
		{engine.Outputs, "stack output --stack dev", "stack output --stack dev"},
	} {
		task := engine.Task{Operation: c.op, Contract: contract.Current}
		stack := workspace.Stack{Name: "dev"}
		tk.Equal(t, "unattended", strings.Join(commandOf(task, stack), " "), c.unattended)
		task.Confirm = true
		tk.Equal(t, "with a user to ask", strings.Join(commandOf(task, stack), " "), c.confirmed)
	}
}

func TestWhenPulumiStartsTheProgram(t *testing.T) {
	for name, c := range map[string]struct {
		op       engine.Operation
		contract contract.Contract
		arg      string
		want     bool
	}{
		"an apply":              {engine.Apply, contract.Labelled, "--run-program=false", true},
		"a refresh":             {engine.Refresh, contract.Current, "", false},
		"a refresh that asks":   {engine.Refresh, contract.Current, "--run-program", true},
		"an older destroy":      {engine.Destroy, contract.Labelled, "", false},
		"today's destroy":       {engine.Destroy, contract.Current, "", true},
		"a destroy that spares": {engine.Destroy, contract.Current, "--run-program=false", false},
	} {
		task := engine.Task{Operation: c.op, Contract: c.contract, Options: engine.Options{Args: []string{c.arg}}}
		tk.Equal(t, name, runsProgram(task), c.want)
	}
}

func TestEventsShowNoSensitiveOutput(t *testing.T) {
	for printed, want := range map[string]string{
		`{"steps": [{"outputs": {"key": "k", "url": "u"}}]}`: `{"steps":[{"outputs":{"key":"[secret]","url":"u"}}]}`,
		`{"inputs": {"key": "k"}}`:                           `{"inputs":{"key":"k"}}`,
		`key: k, which is no JSON`:                           "",
	} {
		var out strings.Builder
		w, done := maskedEvents(&out, schema.SensitiveOutputs{"key"})
		tk.Must(io.WriteString(w, printed))
		done()
		tk.Equal(t, printed, strings.TrimSpace(out.String()), want)
	}
}
