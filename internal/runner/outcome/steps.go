package outcome

import (
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// steps writes each resource's steps where a reader can unfold them.
func (p *page) steps(words wording, resources []Resource) {
	var blocks []string
	for _, r := range urgentFirst(resources) {
		if !r.Changes.Any() {
			continue
		}
		summary := htmlCode(r.Label) + ": " + words.counts(r.Changes)
		steps := fenced("diff", stepLines(r.Changes))
		blocks = append(blocks, "<details><summary>"+summary+"</summary>\n\n"+steps+"\n</details>\n\n")
	}
	text, rest := fitting(blocks, markdownRoom-p.text.Len())
	p.text.WriteString(text)
	if rest > 0 {
		p.leftOut = append(p.leftOut, "the steps of "+counted(rest, "resource"))
	}
}

// signs make a diff's colours: green for what comes, and red for what goes.
var signs = map[engine.Action]string{engine.Create: "+", engine.Update: "!", engine.Replace: "-", engine.Delete: "-"}

func stepLines(changes engine.Changes) string {
	const mostFields, mostOutputs = 8, 20
	var losses, others []string
	for _, step := range changes.Steps {
		line := fmt.Sprintf("%s %-7s %s %s", signs[step.Action], step.Action, plain(step.Type), plain(step.Name))
		if len(step.Fields) > 0 {
			line += " (" + listed(step.Fields, mostFields, plain) + ")"
		}
		if loses(step) {
			losses = append(losses, line+"\n")
			continue
		}
		others = append(others, line+"\n")
	}
	text, rest := fitting(slices.Concat(losses, others), stepsRoom)
	if rest > 0 {
		text += "  and " + counted(rest, "more step") + "\n"
	}
	if len(changes.Outputs) > 0 {
		text += "! outputs " + listed(changes.Outputs, mostOutputs, plain) + "\n"
	}
	return text
}
