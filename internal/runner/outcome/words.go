package outcome

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// statuses are all of them, in the order in which totals are given.
var statuses = []Status{Changed, Unchanged, NotDeployed, Waiting, Failed, Interrupted, Skipped}

// wording is how one operation is spoken of. Each status and action reads well after a number.
type wording struct {
	name, title        string
	changed, unchanged string
	actions            map[engine.Action]string
	outputs            string
	// losses introduces the deletions and replacements.
	losses string
}

var actionsDone = map[engine.Action]string{
	engine.Create: "created", engine.Update: "updated", engine.Replace: "replaced", engine.Delete: "deleted",
}

var wordings = map[engine.Operation]wording{
	engine.Plan: {
		name: "plan", title: "Plan", changed: "will change", unchanged: "unchanged",
		actions: map[engine.Action]string{
			engine.Create: "to create", engine.Update: "to update",
			engine.Replace: "to replace", engine.Delete: "to delete",
		},
		outputs: "to change", losses: "This plan deletes or replaces",
	},
	engine.Apply: {
		name: "apply", title: "Apply", changed: "changed", unchanged: "unchanged",
		actions: actionsDone, outputs: "changed", losses: "Deleted or replaced",
	},
	engine.Refresh: {
		name: "refresh", title: "Refresh", changed: "drifted", unchanged: "unchanged",
		actions: map[engine.Action]string{
			engine.Create: "appeared", engine.Update: "modified", engine.Replace: "replaced", engine.Delete: "gone",
		},
		outputs: "changed", losses: "Found gone or replaced",
	},
	engine.Destroy: {
		name: "destroy", title: "Destroy", changed: "destroyed", unchanged: "already empty",
		actions: actionsDone, outputs: "removed", losses: "Deleted",
	},
}

func (w wording) status(status Status) string {
	switch status {
	case Changed:
		return cmp.Or(w.changed, string(status))
	case Unchanged:
		return cmp.Or(w.unchanged, string(status))
	}
	return string(status)
}

// counts is as "2 to create, 1 to update". Outputs are counted only if nothing else changes.
func (w wording) counts(changes engine.Changes) string {
	var parts []string
	for _, action := range engine.Actions {
		if n := changes.Count(action); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, w.actions[action]))
		}
	}
	if len(parts) == 0 && len(changes.Outputs) > 0 {
		return counted(len(changes.Outputs), "output") + " " + w.outputs
	}
	return strings.Join(parts, ", ")
}

// Summary says in a few words how the resource's turn ended, as "will change (2 to create) in 4s".
func (r Resource) Summary(op engine.Operation) string {
	words := wordings[op]
	summary := words.status(r.Status)
	if r.Changes.Any() {
		summary += " (" + words.counts(r.Changes) + ")"
	}
	if r.Took > 0 {
		summary += " in " + Elapsed(r.Took)
	}
	return summary
}

// headline is as "Plan: 2 will change, 1 failed".
func (r Run) headline() string {
	words := wordings[r.Operation]
	var parts []string
	for _, status := range statuses {
		if n := r.Count(status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, words.status(status)))
		}
	}
	return words.title + ": " + cmp.Or(strings.Join(parts, ", "), "no resources")
}

// totals is as "In all: 3 to create. Took 4s."
func (r Run) totals() string {
	took := "Took " + Elapsed(r.Took) + "."
	all := r.allChanges()
	if !all.Any() {
		return took
	}
	return "In all: " + wordings[r.Operation].counts(all) + ". " + took
}

func (r Run) allChanges() (all engine.Changes) {
	for _, resource := range r.Resources {
		all.Steps = append(all.Steps, resource.Changes.Steps...)
		all.Outputs = append(all.Outputs, resource.Changes.Outputs...)
	}
	return all
}

// Elapsed writes a length of time to the second, as 4s, 2m05s or 1h02m03s.
func Elapsed(d time.Duration) string {
	seconds := int(d / time.Second)
	switch {
	case seconds < 1:
		return "<1s"
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh%02dm%02ds", seconds/3600, seconds/60%60, seconds%60)
}

// took is empty for a resource that was never started.
func (r Resource) took() string {
	if r.Took <= 0 {
		return ""
	}
	return Elapsed(r.Took)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
