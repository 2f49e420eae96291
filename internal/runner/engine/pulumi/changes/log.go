// Package changes finds what Pulumi plans and does, in its event log, its saved plan and its state. It runs nothing.
package changes

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

const stackType = "pulumi:pulumi:Stack"

// Log is what one event log says.
type Log struct {
	// IsWhole is false for a log that lacks its end.
	IsWhole bool
	// Errors are Pulumi's messages, in the order in which they arose.
	Errors []string

	steps []engine.Step
	// replacing has the index in steps of each resource whose replacement has begun.
	replacing map[string]int
	// before and after are the stack's outputs, with every secret alike.
	before, after engine.OutputValues
}

type event struct {
	ResourcePreEvent, ResOutputsEvent *stepEvent
	SummaryEvent                      *struct{}
	DiagnosticEvent                   *diagnostic
}

type stepEvent struct {
	Planning bool
	Metadata metadata
}

type metadata struct {
	Op, URN, Type string
	Old, New      struct {
		Custom  bool
		Outputs engine.OutputValues
	}
	Keys, Diffs  []string
	DetailedDiff map[string]struct{}
}

// ReadLog reads as far as it can. But for a plan, it counts only what was done, and not a preview of it.
func ReadLog(text []byte, op engine.Operation) *Log {
	counts := func(e *stepEvent) bool {
		if e == nil || e.Planning != (op == engine.Plan) {
			return false
		}
		// A destroy that runs the program goes through the motions of an update too.
		return op != engine.Destroy || actions[e.Metadata.Op] == engine.Delete
	}
	log := &Log{replacing: map[string]int{}}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var e event
		if decoder.Decode(&e) != nil {
			return log
		}
		switch {
		case e.SummaryEvent != nil:
			log.IsWhole = true
		case e.DiagnosticEvent != nil:
			log.noteError(*e.DiagnosticEvent)
		case counts(e.ResourcePreEvent):
			log.begun(e.ResourcePreEvent.Metadata)
		case counts(e.ResOutputsEvent):
			log.ended(e.ResOutputsEvent.Metadata)
		}
	}
}

// isCustom tells a provider's resource from a component, which only groups others and need not report an end.
func (m metadata) isCustom() bool { return m.Old.Custom || m.New.Custom }

func (l *Log) begun(m metadata) {
	if !m.isCustom() && m.Type != stackType {
		l.add(m)
	}
}

func (l *Log) ended(m metadata) {
	if m.isCustom() {
		l.add(m)
	}
	isRoot := m.Type == stackType && !strings.Contains(m.URN, "$")
	if isRoot && m.Op != "refresh" {
		l.before, l.after = m.Old.Outputs, m.New.Outputs
	}
}

// idle are the operations that change nothing, or that only announce others.
var idle = []string{
	"same", "refresh", "diff", "replace", "remove-pending-replace", "extend-parameterize",
	"read", "read-replacement", "discard", "discard-replaced",
}

var actions = map[string]engine.Action{
	"create": engine.Create, "import": engine.Create,
	"create-replacement": engine.Replace, "import-replacement": engine.Replace,
	"delete": engine.Delete, "delete-replaced": engine.Delete,
}

func (l *Log) add(m metadata) {
	// A URN is urn:pulumi:STACK::PROJECT::TYPE::NAME.
	parts := strings.SplitN(m.URN, "::", 4)
	name := parts[len(parts)-1]
	isDefault := name == "default" || strings.HasPrefix(name, "default_")
	if slices.Contains(idle, m.Op) || isDefault && strings.HasPrefix(m.Type, "pulumi:providers:") {
		return
	}
	action, isKnown := actions[m.Op]
	if !isKnown {
		action = engine.Update
	}
	step := engine.Step{Action: action, Type: m.Type, Name: name}
	if action == engine.Update || action == engine.Replace {
		step.Fields = m.fields()
	}
	if action != engine.Replace && m.Op != "delete-replaced" {
		l.steps = append(l.steps, step)
		return
	}

	// A replacement has two halves, in either order. Until the new resource is there, it is only a deletion.
	first, hasBegun := l.replacing[m.URN]
	if !hasBegun {
		l.replacing[m.URN] = len(l.steps)
		l.steps = append(l.steps, step)
	} else if action == engine.Replace {
		l.steps[first] = step
	}
}

func (m metadata) fields() []string {
	if len(m.DetailedDiff) > 0 {
		return slices.Sorted(maps.Keys(m.DetailedDiff))
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Diffs, m.Keys))))
}

// Changes leaves out the outputs that [Log.Veiled] returns.
func (l *Log) Changes() engine.Changes {
	return engine.Changes{Steps: l.steps, Outputs: l.Differing(l.before, l.after)}
}
