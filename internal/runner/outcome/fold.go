package outcome

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// smallRun is the most resources that all get a row, whatever became of them.
	smallRun = 30
	// fewAlike is the most resources with one reason that are all named.
	fewAlike = 5
	// mostHeldBack is the most rows, and the most reasons, for those of a large run that wait or were skipped.
	mostHeldBack = 20
)

// digest is a run, cut down to what a person will read.
type digest struct {
	rows []Resource
	// folded counts those that have no row.
	folded map[Status]int
	causes []cause
	// unexplained counts those whose reason is not among the causes.
	unexplained int
}

// cause is a reason, and all the resources that have it.
type cause struct {
	status Status
	reason string
	labels []string
}

// heldBack reports whether a status comes of another resource's.
func heldBack(status Status) bool { return status == Waiting || status == Skipped }

// digest keeps the row of each resource that changed, failed or was interrupted, however many they are.
func (r Run) digest() digest {
	causes := r.causes()
	d := digest{folded: map[Status]int{}}
	if len(r.Resources) <= smallRun {
		d.rows = r.Resources
		d.causes = causes
		return d
	}

	named := map[string]bool{}
	explained := 0
	for _, c := range causes {
		if heldBack(c.status) && explained == mostHeldBack {
			d.unexplained += len(c.labels)
			continue
		}
		d.causes = append(d.causes, c)
		if !heldBack(c.status) {
			continue
		}
		explained++
		if len(c.labels) > fewAlike || len(named)+len(c.labels) > mostHeldBack {
			continue
		}
		for _, label := range c.labels {
			named[label] = true
		}
	}
	for _, resource := range r.Resources {
		status := resource.Status
		if status == Changed || status == Failed || status == Interrupted || named[resource.Label] {
			d.rows = append(d.rows, resource)
			continue
		}
		d.folded[status]++
	}
	return d
}

// causes returns the reasons with failures first, since the others follow from them.
func (r Run) causes() (causes []cause) {
	for _, status := range []Status{Failed, Interrupted, Waiting, Skipped} {
		places := map[string]int{}
		for _, resource := range r.Resources {
			reason := strings.TrimSpace(resource.Reason)
			if resource.Status != status || reason == "" {
				continue
			}
			place, seen := places[reason]
			if !seen {
				place = len(causes)
				places[reason] = place
				causes = append(causes, cause{status: status, reason: reason})
			}
			causes[place].labels = append(causes[place].labels, resource.Label)
		}
	}
	return causes
}

// foldedName stands in a row for all with a status that have none of their own.
func (d digest) foldedName(status Status) string {
	if slices.ContainsFunc(d.rows, func(r Resource) bool { return r.Status == status }) {
		return fmt.Sprintf("(%d more)", d.folded[status])
	}
	return "(" + counted(d.folded[status], "resource") + ")"
}

// title is as "Failed: a, b", with each label passed through quote.
func (c cause) title(quote func(string) string) string {
	status := strings.ToUpper(string(c.status[:1])) + string(c.status[1:])
	return status + ": " + listed(c.labels, fewAlike, quote)
}

// listed names the first few, and counts the rest.
func listed(names []string, most int, quote func(string) string) string {
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", list, len(names)-most)
	}
	return list
}
