package changes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

const address = `((?:[^\s"]|` + quoted + `)+)`

// A value's own lines are indented further than any of these, so no value can pass for one.
var (
	commentLine  = regexp.MustCompile(`^  ?# ` + address + ` (.*)`)
	resourceLine = regexp.MustCompile(`^([-+~./ ]{2,3}) resource "([^"]+)" `)
	fieldLine    = regexp.MustCompile(`^      [-+~] ([\pL_][\pL\d_-]*)`)
	outputLine   = regexp.MustCompile(`^  [-+~] (\S+) += `)
	totalsLine   = regexp.MustCompile(`^Plan: .*?(\d+) to add, (\d+) to change, (\d+) to destroy`)
	finishedLine = regexp.MustCompile(
		`^` + address + `(?: \(deposed object \w+\))?: (Creation|Modifications|Destruction) complete after `)
)

var actionsByNoun = map[string]engine.Action{
	"Creation": engine.Create, "Modifications": engine.Update, "Destruction": engine.Delete,
}

// textReader reads the plan that is written for people, which has had this form since Terraform 0.12.
type textReader struct {
	into *Transcript
	// address and comment are from the first of the comments above a resource.
	address, comment string
	// step, unless nil, is the one whose fields are being read.
	step      *engine.Step
	inOutputs bool
}

func (r *textReader) read(line string) {
	if match := resourceLine.FindStringSubmatch(line); match != nil && r.address != "" {
		r.readResource(strings.TrimSpace(match[1]), match[2])
		r.address = ""
		return
	}
	if line != "" && line[0] != ' ' {
		r.readStatement(line)
		return
	}
	if line == "" {
		r.address = ""
	}
	if match := outputLine.FindStringSubmatch(line); match != nil && r.inOutputs {
		r.into.outputs = append(r.into.outputs, match[1])
	}
	if match := commentLine.FindStringSubmatch(line); match != nil && r.address == "" {
		r.address, r.comment = match[1], match[2]
		r.step = nil
	}
	if match := fieldLine.FindStringSubmatch(line); match != nil && r.step != nil {
		r.readField(match[1], line)
	}
}

// readStatement takes a line that is not indented.
func (r *textReader) readStatement(line string) {
	t := r.into
	r.step = nil
	r.inOutputs = line == "Changes to Outputs:"
	if strings.HasPrefix(line, "This is a refresh-only plan") {
		t.RefreshOnly = true
		t.isWhole = true
	}
	if r.inOutputs || strings.HasPrefix(line, "No changes.") {
		t.isWhole = true
	}
	if match := totalsLine.FindStringSubmatch(line); match != nil {
		t.stated = totals{add: number(match[1]), change: number(match[2]), destroy: number(match[3])}
		t.isWhole = true
	}
	if match := finishedLine.FindStringSubmatch(line); match != nil {
		t.finished[match[1]] = append(t.finished[match[1]], actionsByNoun[match[2]])
	}
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // they are digits
	return n
}

func (r *textReader) readResource(symbol, resourceType string) {
	t := r.into
	list := &t.planned
	if r.comment == "has changed" || r.comment == "has been deleted" {
		list = &t.drifted
	} else {
		t.counted.add += strings.Count(symbol, "+")
		t.counted.change += strings.Count(symbol, "~")
		t.counted.destroy += strings.Count(symbol, "-")
	}
	address := r.address
	if movedTo, ok := strings.CutPrefix(r.comment, "has moved to "); ok {
		address = movedTo
	}
	action := actionOf(symbol, r.comment)
	*list = append(*list, newChange(action, address, resourceType))
	if action == engine.Update || action == engine.Replace {
		r.step = &(*list)[len(*list)-1].step
	}
}

// actionOf goes by what happens to the state: an import is a creation, a move an update, and to forget is to delete.
func actionOf(symbol, comment string) engine.Action {
	switch {
	case strings.Contains(symbol, "/"):
		return engine.Replace
	case symbol == "+" || comment == "will be imported":
		return engine.Create
	case symbol == "-" || symbol == ".":
		return engine.Delete
	}
	return engine.Update
}

func (r *textReader) readField(name, line string) {
	// All that a provider computes is unknown in a replacement, and no reason for it.
	isConsequence := r.step.Action == engine.Replace && strings.HasSuffix(line, "(known after apply)")
	if !isConsequence && !slices.Contains(r.step.Fields, name) {
		r.step.Fields = append(r.step.Fields, name)
	}
}
