package engine

import "github.com/planton-mirror/planton-mirror/internal/base/mask"

// Changes is what a run has done to a state's resources, or what a plan would do. It holds names, and never values.
type Changes struct {
	// Steps leaves out what stays as it is, and the tool's own bookkeeping, such as a stack or a default provider.
	Steps []Step
	// Outputs are the names of the outputs that come, go or change, or whose next value a plan cannot know.
	Outputs []string
}

// Any reports whether anything changes.
func (c Changes) Any() bool { return len(c.Steps) > 0 || len(c.Outputs) > 0 }

// Count returns how many steps take an action.
func (c Changes) Count(action Action) (n int) {
	for _, step := range c.Steps {
		if step.Action == action {
			n++
		}
	}
	return n
}

// Step is the change to one resource, as the tool names it.
type Step struct {
	Action     Action
	Type, Name string
	// Fields are the properties that differ, for an update or a replacement, as far as the tool says.
	Fields []string
}

// Action is what happens to a resource. In a refresh, it is what has happened to it behind the state's back.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Actions are all of them, in the order in which they are shown.
var Actions = []Action{Create, Update, Replace, Delete}

// ListsChanges reports whether [Execution.Changes] is wanted, of an operation that can make any.
func (t Task) ListsChanges() bool { return t.ListChanges && t.Operation.ReachesResources() }

// Masked returns the changes without a secret in any name. A module may name a resource after a sensitive value.
func (c Changes) Masked(secrets *mask.Masker) Changes {
	masked := Changes{Outputs: c.Outputs}
	for _, step := range c.Steps {
		var fields []string
		for _, field := range step.Fields {
			fields = append(fields, secrets.String(field))
		}
		step.Name, step.Fields = secrets.String(step.Name), fields
		masked.Steps = append(masked.Steps, step)
	}
	return masked
}
