package sets

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Outputs are those of one member.
type Outputs struct {
	Label  string
	Values engine.OutputValues
}

// Outputs reads those of a set that has been checked, in its order. Secrets are masked, unless the job
// shows them. It returns all that it could read, beside an error that names the rest.
func (s *Set) Outputs(ctx context.Context, atOnce int) (all []Outputs, _ error) {
	values := &resolver{}
	s.graph.Walk(graph.Up, atOnce, func(node int) {
		if node >= len(s.members) || !s.members[node].isPicked {
			return
		}
		m := s.members[node]
		_, err := values.outputsOf(ctx, m)
		m.complain(err)
	})
	for _, m := range s.inOrder(engine.Outputs) {
		found, err := values.outputsOf(ctx, m)
		if err != nil {
			continue
		}
		shown := found.revealed
		if !s.job.Options.ShowsSecrets() {
			shown = masked(found.shown, m, values.secretsOf(ctx, m))
		}
		all = append(all, Outputs{Label: m.label(), Values: shown})
	}
	return all, s.problems("have no outputs to show")
}

// masked hides the outputs that a member's schema calls sensitive, and those that hold any of its secrets.
func masked(values engine.OutputValues, m *member, secrets []string) engine.OutputValues {
	var sensitive schema.SensitiveOutputs
	if m.about.Schema != nil {
		sensitive = m.about.Schema.SensitiveOutputs()
	}
	masker := mask.New(secrets)
	shown := engine.OutputValues{}
	for name, value := range values {
		shown[name] = value
		if sensitive.Has(name) || masker.String(string(value)) != string(value) {
			shown[name] = json.RawMessage(strconv.Quote(mask.Text))
		}
	}
	return shown
}
