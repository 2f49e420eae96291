// Package changes finds what tofu plans and does, in what it prints and in its states. It runs nothing.
//
// It reads the tool's ordinary output, and not a saved plan: that costs no second start of the providers,
// puts no secret in a file, and is there in an apply too. The plan's own totals must agree with what was read.
package changes

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// Transcript is what one run of plan, apply, destroy or show has printed, as text or with -json.
type Transcript struct {
	// RefreshOnly says that the plan only records drift. Text says so itself, and JSON does not.
	RefreshOnly bool

	planned, drifted []change
	outputs          []string
	// isWhole is set by the line with which a plan ends.
	isWhole bool
	// counted are the totals of the resources that were read, and stated those that the plan gives.
	counted, stated totals
	// finished has what each resource has been through. A replacement is a creation and a deletion.
	finished map[string][]engine.Action
}

type totals struct{ add, change, destroy int }

// change is a step, with the address by which the tool reports its progress.
type change struct {
	address string
	step    engine.Step
}

// newChange names a resource by its address without its type, such as module.site.page["index"].
func newChange(action engine.Action, address, resourceType string) change {
	modules := modulePath.FindString(address)
	name := modules + strings.TrimPrefix(address[len(modules):], resourceType+".")
	return change{address: address, step: engine.Step{Action: action, Type: resourceType, Name: name}}
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	modulePath = regexp.MustCompile(`^(?:module\.[^.\[]+(?:\[(?:\d+|` + quoted + `)\])?\.)*`)
	colour     = regexp.MustCompile(`\x1b\[[0-9;]*m`)
)

// Read passes over all that it does not know.
func Read(printed []byte) *Transcript {
	t := &Transcript{finished: map[string][]engine.Action{}}
	text := textReader{into: t}
	for line := range bytes.Lines(colour.ReplaceAll(printed, nil)) {
		if !t.readEvent(line) {
			text.read(strings.TrimRight(string(line), "\r\n"))
		}
	}
	return t
}

func (t *Transcript) changes() []change {
	if t.RefreshOnly {
		return t.drifted
	}
	return t.planned
}

// Planned returns what the plan would change. With an error, that is only a part.
func (t *Transcript) Planned() (engine.Changes, error) {
	all := engine.Changes{Outputs: t.outputs}
	for _, c := range t.changes() {
		all.Steps = append(all.Steps, c.step)
	}
	if !t.isWhole {
		return all, errors.New("it printed no plan in a form that planton knows")
	}
	if t.counted != t.stated {
		return all, fmt.Errorf("its plan has the totals %+v, and planton read %+v", t.stated, t.counted)
	}
	return all, nil
}

// DoneIn returns the steps of the plan that a run has reported as finished.
func (t *Transcript) DoneIn(run *Transcript) (done engine.Changes) {
	for _, c := range t.planned {
		finished := run.finished[c.address]
		isReplacement := c.step.Action == engine.Replace
		switch {
		case slices.Contains(finished, c.step.Action), isReplacement && slices.Contains(finished, engine.Create):
			done.Steps = append(done.Steps, c.step)
		case isReplacement && slices.Contains(finished, engine.Delete):
			done.Steps = append(done.Steps, engine.Step{Action: engine.Delete, Type: c.step.Type, Name: c.step.Name})
		}
	}
	return done
}
