package outcome

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// jsonFormat rises only if a key goes or changes its meaning. Every key is always there, and none is ever null.
const jsonFormat = 1

type jsonRun struct {
	Format    int    `json:"format"`
	Operation string `json:"operation"`
	// Succeeded is false if there is an error, or any resource failed, was interrupted or was skipped.
	Succeeded bool   `json:"succeeded"`
	Error     string `json:"error"`
	// HasChanges is true if anything changed or would. A resource that waits has yet to be applied, so it counts.
	HasChanges bool           `json:"hasChanges"`
	DurationMs int64          `json:"durationMs"`
	Totals     jsonTotals     `json:"totals"`
	Resources  []jsonResource `json:"resources"`
}

type jsonTotals struct {
	Resources int          `json:"resources"`
	Statuses  jsonStatuses `json:"statuses"`
	Actions   jsonActions  `json:"actions"`
}

type jsonStatuses struct {
	Changed     int `json:"changed"`
	Unchanged   int `json:"unchanged"`
	NotDeployed int `json:"notDeployed"`
	Waiting     int `json:"waiting"`
	Failed      int `json:"failed"`
	Interrupted int `json:"interrupted"`
	Skipped     int `json:"skipped"`
}

type jsonActions struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
}

type jsonResource struct {
	Label          string      `json:"label"`
	Kind           string      `json:"kind"`
	Name           string      `json:"name"`
	Env            string      `json:"env"`
	File           string      `json:"file"`
	Tool           string      `json:"tool"`
	Version        string      `json:"version"`
	State          string      `json:"state"`
	Status         string      `json:"status"`
	Reason         string      `json:"reason"`
	DurationMs     int64       `json:"durationMs"`
	Actions        jsonActions `json:"actions"`
	Steps          []jsonStep  `json:"steps"`
	ChangedOutputs []string    `json:"changedOutputs"`
}

type jsonStep struct {
	Action engine.Action `json:"action"`
	Type   string        `json:"type"`
	Name   string        `json:"name"`
	Fields []string      `json:"fields"`
}

// WriteJSON writes the whole run as one document, for programs.
func (r Run) WriteJSON(w io.Writer) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r.asJSON()); err != nil {
		return err
	}
	_, err := io.WriteString(w, inertJSON(text.String()))
	return err
}

func (r Run) asJSON() jsonRun {
	all := r.allChanges()
	run := jsonRun{
		Format:     jsonFormat,
		Operation:  wordings[r.Operation].name,
		Succeeded:  r.Error == "" && r.Count(Failed, Interrupted, Skipped) == 0,
		Error:      r.Error,
		HasChanges: r.Count(Changed, Waiting) > 0 || all.Any(),
		DurationMs: r.Took.Milliseconds(),
		Totals: jsonTotals{
			Resources: len(r.Resources),
			Statuses: jsonStatuses{
				Changed:     r.Count(Changed),
				Unchanged:   r.Count(Unchanged),
				NotDeployed: r.Count(NotDeployed),
				Waiting:     r.Count(Waiting),
				Failed:      r.Count(Failed),
				Interrupted: r.Count(Interrupted),
				Skipped:     r.Count(Skipped),
			},
			Actions: countActions(all),
		},
		Resources: []jsonResource{},
	}
	for _, resource := range r.Resources {
		run.Resources = append(run.Resources, resource.asJSON())
	}
	return run
}

func (r Resource) asJSON() jsonResource {
	status := string(r.Status)
	if r.Status == NotDeployed {
		status = "notDeployed"
	}
	steps := []jsonStep{}
	for _, step := range r.Changes.Steps {
		fields := append([]string{}, step.Fields...)
		steps = append(steps, jsonStep{Action: step.Action, Type: step.Type, Name: step.Name, Fields: fields})
	}
	return jsonResource{
		Label: r.Label, Kind: r.Kind, Name: r.Name, Env: r.Env, File: r.File,
		Tool: r.Tool, Version: r.Version, State: r.State,
		Status: status, Reason: r.Reason, DurationMs: r.Took.Milliseconds(),
		Actions:        countActions(r.Changes),
		Steps:          steps,
		ChangedOutputs: append([]string{}, r.Changes.Outputs...),
	}
}

func countActions(changes engine.Changes) jsonActions {
	return jsonActions{
		Create:  changes.Count(engine.Create),
		Update:  changes.Count(engine.Update),
		Replace: changes.Count(engine.Replace),
		Delete:  changes.Count(engine.Delete),
	}
}

// inertJSON escapes what a terminal or a CI runner would act on. That is all inside strings, whose values stay.
func inertJSON(document string) string {
	var text strings.Builder
	for _, r := range document {
		if r == '#' || r != '\n' && terminal.Invisible(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
			continue
		}
		text.WriteRune(r)
	}
	return text.String()
}
