package tofu

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

func (x *execution) Outputs(ctx context.Context, reveal bool) (engine.OutputValues, error) {
	printed, failed := x.quietly(ctx, "output", "-json", "-no-color")
	if failed != nil {
		return nil, x.showFailure(failed)
	}
	var outputs map[string]struct {
		Sensitive bool
		Value     json.RawMessage
	}
	if err := json.Unmarshal(printed, &outputs); err != nil {
		// The cause may quote a secret.
		return nil, fmt.Errorf("%s did not print the outputs of %s as JSON", x.cli.Tool, x.backend)
	}
	if len(outputs) == 0 {
		return engine.OutputValues{}, x.checkHasState(ctx)
	}
	values := engine.OutputValues{}
	for name, output := range outputs {
		values[name] = output.Value
		if output.Sensitive && !reveal {
			values[name] = json.RawMessage(strconv.Quote(mask.Text))
		}
	}
	return values, nil
}

func (x *execution) Resources(ctx context.Context) (count int, _ error) {
	printed, failed := x.quietly(ctx, "state", "pull")
	if failed != nil {
		return 0, x.showFailure(failed)
	}
	var state struct {
		Lineage   string
		Resources []struct {
			Mode      string
			Instances []struct{}
		}
	}
	_ = json.Unmarshal(printed, &state) // it may print nothing
	if state.Lineage == "" {
		return 0, x.noState()
	}
	for _, resource := range state.Resources {
		if resource.Mode == "managed" {
			count += len(resource.Instances)
		}
	}
	return count, nil
}
