package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

func (x *execution) PrintsOutputs() bool { return true }

func (x *execution) Outputs(ctx context.Context, reveal bool) (engine.OutputValues, error) {
	flags := []string{"--json"}
	if reveal {
		flags = append(flags, "--show-secrets")
	}
	return askStack[engine.OutputValues](ctx, x, "output", flags...)
}

// inventory is the part of an exported state that says what it holds.
type inventory struct {
	Deployment struct {
		Manifest  *struct{}
		Resources []struct{ Type string }
	}
}

// isDestroyed reports whether the stack has a state with nothing at all in it. Opening the stack meets any error again.
func (x *execution) isDestroyed(ctx context.Context) bool {
	var stdout bytes.Buffer
	cmd := x.command("stack", "export", "--stack", x.to.stack.String())
	cmd.Stdout = &stdout
	var state inventory
	if supervise(ctx, cmd) != nil || json.Unmarshal(stdout.Bytes(), &state) != nil {
		return false
	}
	return state.Deployment.Manifest != nil && len(state.Deployment.Resources) == 0
}

func (x *execution) Resources(ctx context.Context) (count int, _ error) {
	state, err := askStack[inventory](ctx, x, "export")
	for _, resource := range state.Deployment.Resources {
		if !isBookkeeping(resource.Type) {
			count++
		}
	}
	return count, err
}

// isBookkeeping reports whether a type of resource is Pulumi's own, and nothing that is deployed.
func isBookkeeping(resourceType string) bool {
	return resourceType == "pulumi:pulumi:Stack" || strings.HasPrefix(resourceType, "pulumi:providers:")
}

// askStack runs a subcommand of "pulumi stack" that prints JSON.
func askStack[T any](ctx context.Context, x *execution, command string, flags ...string) (answer T, _ error) {
	var stdout, stderr bytes.Buffer
	cmd := x.command(append([]string{"stack", command, "--stack", x.to.stack.String()}, flags...)...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := supervise(ctx, cmd)
	if err != nil && ctx.Err() == nil && x.lacksStack(stderr.String()) {
		return answer, x.noStack()
	}
	if x.task.Stderr != nil {
		_, _ = stderr.WriteTo(x.task.Stderr) // a stream that fails has nobody to tell
	}
	if err != nil {
		return answer, x.diagnosed(ctx, err)
	}
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		// The cause may quote a secret.
		return answer, fmt.Errorf("'pulumi stack %s' did not print JSON for %s", command, x.to.stack)
	}
	return answer, nil
}
