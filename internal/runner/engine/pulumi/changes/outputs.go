package changes

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// These are how Pulumi's JSON marks a secret, and a value that a preview cannot know.
const (
	secretMark  = "1b47061264138c4ac30d75fd1eb44270"
	unknownMark = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
)

func holdsSecret(value json.RawMessage) bool { return bytes.Contains(value, []byte(secretMark)) }

// HoldsUnknown reports whether a preview could not know all of a value.
func HoldsUnknown(value json.RawMessage) bool { return bytes.Contains(value, []byte(unknownMark)) }

// Differing returns the names of the outputs that come, go or change.
//
// In a preview, a property that a resource does not have is unknown, even if the resource stays as it is.
// So what is unknown counts only if some resource changes.
func (l *Log) Differing(before, after engine.OutputValues) (names []string) {
	for _, name := range namesIn(before, after) {
		if !alike(before[name], after[name], len(l.steps) == 0) {
			names = append(names, name)
		}
	}
	return names
}

func namesIn(a, b engine.OutputValues) []string {
	all := engine.OutputValues{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return slices.Sorted(maps.Keys(all))
}

// alike compares texts, since Pulumi has written both.
func alike(before, after json.RawMessage, unknownStays bool) bool {
	if !unknownStays || !HoldsUnknown(after) {
		return bytes.Equal(before, after)
	}
	same := func(a, b json.RawMessage) bool { return alike(a, b, true) }
	var oldList, newList []json.RawMessage
	if json.Unmarshal(after, &newList) == nil {
		return json.Unmarshal(before, &oldList) == nil && slices.EqualFunc(oldList, newList, same)
	}
	var oldObject, newObject engine.OutputValues
	if json.Unmarshal(after, &newObject) == nil {
		differs := func(name string) bool { return !same(oldObject[name], newObject[name]) }
		return json.Unmarshal(before, &oldObject) == nil && !slices.ContainsFunc(namesIn(oldObject, newObject), differs)
	}
	return true
}

// Veiled returns the outputs that look unchanged, but hold secrets. In a log, one secret is like any other.
func (l *Log) Veiled() (names []string) {
	differing := l.Differing(l.before, l.after)
	for _, name := range slices.Sorted(maps.Keys(l.after)) {
		if holdsSecret(l.after[name]) && !slices.Contains(differing, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasSecretOutputs reports whether an exported state has any.
func HasSecretOutputs(export []byte) bool {
	var state struct {
		Deployment struct {
			Resources []struct {
				Type    string
				Outputs json.RawMessage
			}
		}
	}
	if json.Unmarshal(export, &state) != nil {
		return true // it may
	}
	for _, resource := range state.Deployment.Resources {
		if resource.Type == stackType && holdsSecret(resource.Outputs) {
			return true
		}
	}
	return false
}

// UpdatedOutputs returns the next values of the outputs that a saved plan changes. Pulumi has compared their secrets.
func UpdatedOutputs(savedPlan []byte) (engine.OutputValues, error) {
	var plan struct {
		ResourcePlans map[string]struct {
			Goal struct {
				Type       string
				OutputDiff struct{ Updates engine.OutputValues }
			}
		}
	}
	_ = json.Unmarshal(savedPlan, &plan) // then it has no stack; the cause may quote a secret
	for urn, resource := range plan.ResourcePlans {
		if resource.Goal.Type == stackType && !strings.Contains(urn, "$") {
			return resource.Goal.OutputDiff.Updates, nil
		}
	}
	return nil, errors.New("its saved plan is not in a form that planton knows")
}
