package changes

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// event is a line of what the tool prints with -json.
type event struct {
	Type         string
	Change, Hook resourceEvent
	Outputs      map[string]struct{ Action string }
}

type resourceEvent struct {
	Action   string
	Resource struct {
		Addr string
		Type string `json:"resource_type"`
	}
}

var actionsByVerb = map[string]engine.Action{
	"create": engine.Create, "import": engine.Create, "replace": engine.Replace,
	"delete": engine.Delete, "remove": engine.Delete, "forget": engine.Delete,
}

// change reports false for what changes nothing. A verb that is new is taken for an update.
func (e resourceEvent) change() (change, bool) {
	action, isKnown := actionsByVerb[e.Action]
	if !isKnown {
		action = engine.Update
	}
	changesNothing := slices.Contains([]string{"", "noop", "read", "open"}, e.Action)
	return newChange(action, e.Resource.Addr, e.Resource.Type), !changesNothing
}

// readEvent reports whether the line is an event.
func (t *Transcript) readEvent(line []byte) bool {
	var e event
	if !bytes.HasPrefix(line, []byte(`{"@level"`)) || json.Unmarshal(line, &e) != nil {
		return false
	}
	planned, isPlanned := e.Change.change()
	finished, isFinished := e.Hook.change()
	switch {
	case e.Type == "planned_change" && isPlanned:
		t.planned = append(t.planned, planned)
	case e.Type == "resource_drift" && isPlanned:
		t.drifted = append(t.drifted, planned)
	case e.Type == "apply_complete" && isFinished:
		t.finished[finished.address] = append(t.finished[finished.address], finished.step.Action)
	case e.Type == "change_summary":
		t.isWhole = true
	case e.Type == "outputs":
		for _, name := range slices.Sorted(maps.Keys(e.Outputs)) {
			// Those that end an apply have a value, and no action.
			if action := e.Outputs[name].Action; action != "" && action != "noop" {
				t.outputs = append(t.outputs, name)
			}
		}
	}
	return true
}
