package changes

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

type values = map[string]json.RawMessage

// snapshot is a state's managed resources, in its own order, and its outputs.
type snapshot struct {
	instances  []change
	attributes map[string]values
	outputs    values
}

func readState(text []byte) (snapshot, error) {
	var state struct {
		Outputs   map[string]struct{ Value json.RawMessage }
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct {
				Key        json.RawMessage `json:"index_key"`
				Deposed    string
				Attributes values
			}
		}
	}
	if json.Unmarshal(text, &state) != nil {
		return snapshot{}, errors.New("it did not print its state as JSON") // the cause may quote a secret
	}
	s := snapshot{attributes: map[string]values{}, outputs: values{}}
	for name, output := range state.Outputs {
		s.outputs[name] = output.Value
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			if resource.Mode != "managed" || instance.Deposed != "" {
				continue
			}
			address := resource.Type + "." + resource.Name
			if resource.Module != "" {
				address = resource.Module + "." + address
			}
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			s.instances = append(s.instances, newChange(engine.Update, address, resource.Type))
			s.attributes[address] = instance.Attributes
		}
	}
	return s, nil
}

// Drift returns what a refresh has found, from the states before and after it. The tool prints nothing of that.
func Drift(stateBefore, stateAfter []byte) (engine.Changes, error) {
	before, err := readState(stateBefore)
	if err != nil {
		return engine.Changes{}, err
	}
	after, err := readState(stateAfter)
	if err != nil {
		return engine.Changes{}, err
	}
	drift := engine.Changes{Outputs: differing(before.outputs, after.outputs)}
	for _, instance := range before.instances {
		step := instance.step
		now, exists := after.attributes[instance.address]
		if exists {
			step.Fields = differing(before.attributes[instance.address], now)
		} else {
			step.Action = engine.Delete
		}
		if !exists || len(step.Fields) > 0 {
			drift.Steps = append(drift.Steps, step)
		}
	}
	return drift, nil
}

// differing compares texts, since one tool has written both.
func differing(before, after values) (names []string) {
	all := values{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if significant(before[name]) != significant(after[name]) {
			names = append(names, name)
		}
	}
	return names
}

// significant makes all that is empty the same: providers turn one kind of nothing into another when they first read.
func significant(value json.RawMessage) string {
	if slices.Contains([]string{"null", "{}", "[]", `""`}, string(value)) {
		return ""
	}
	return string(value)
}
