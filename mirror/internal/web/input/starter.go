package input

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// maxTrials bounds how many manifests are checked on the way to one.
const maxTrials = 1500

// Starter is a manifest to start from.
type Starter struct {
	YAML string
	// Problems are what "planton validate" still says of it: the rules for which no example could be found.
	Problems []string
}

// Start returns a small manifest that passes a kind's rules. Those can be any expression, so it begins with the
// required fields, and for each complaint tries example values until one silences it.
// apiVersion is used if the schema names none.
func Start(s *schema.Schema, tag, apiVersion string) (Starter, error) {
	search := &search{schema: s, tag: tag, apiVersion: apiVersion}
	best, err := search.try(choices{})
	if err != nil {
		return Starter{}, err
	}
	hopeless := map[problem]bool{}
	for {
		i := slices.IndexFunc(best.problems, func(p problem) bool { return !hopeless[p] })
		if i < 0 {
			break
		}
		hopeless[best.problems[i]] = true
		best, err = search.mend(best, best.problems[i])
		if err != nil {
			return Starter{}, err
		}
	}
	starter := Starter{YAML: best.text}
	for _, p := range best.problems {
		starter.Problems = append(starter.Problems, p.path+": "+p.message)
	}
	return starter, nil
}

type search struct {
	schema          *schema.Schema
	tag, apiVersion string
	trials          int
}

type problem struct{ path, message string }

// trial is a manifest, and what is wrong with it.
type trial struct {
	draft    *draft
	text     string
	problems []problem
}

func (s *search) try(chosen choices) (trial, error) {
	s.trials++
	d := &draft{chosen: chosen}
	text, err := d.write(s.schema, s.apiVersion)
	if err != nil {
		return trial{}, err
	}
	problems, err := s.check(text)
	return trial{draft: d, text: text, problems: problems}, err
}

// mend returns a trial without a problem, or else the one that it was given.
func (s *search) mend(from trial, p problem) (trial, error) {
	for _, slot := range from.draft.slotsAt(p.path) {
		for choice := range slot.examples {
			if s.trials >= maxTrials {
				return from, nil
			}
			chosen := maps.Clone(from.draft.chosen)
			chosen[slot.path] = choice
			next, err := s.try(chosen)
			if err != nil {
				return trial{}, err
			}
			if next.improves(from, p, slot.path) {
				return next, nil
			}
		}
	}
	return from, nil
}

// improves reports whether a problem is gone. New ones may only be inside the field that was changed.
func (t trial) improves(before trial, gone problem, changed string) bool {
	for _, p := range t.problems {
		isInside := strings.HasPrefix(p.path, changed+".") || strings.HasPrefix(p.path, changed+"[")
		if p == gone || !isInside && !slices.Contains(before.problems, p) {
			return false
		}
	}
	return true
}

var problemLine = regexp.MustCompile(`(?m)^starter[:\d]*: (\S+): (.*)$`)

// check does as "planton validate" does.
func (s *search) check(text string) ([]problem, error) {
	manifest, err := yamldoc.Read("starter", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	document := s.schema.NewDocument(s.schema.Contract(s.tag))
	target := yamldoc.Field{Position: manifest.Position, Key: "target", Value: manifest}
	document.Read(&yamldoc.Node{Kind: yamldoc.Map, Fields: []yamldoc.Field{target}})
	if err := document.ApplyDefaults(false); err != nil {
		return nil, err
	}
	if err := document.Validate(); err != nil {
		return nil, err
	}
	complaints := document.Err()
	if complaints == nil {
		return nil, nil
	}
	var problems []problem
	for _, line := range problemLine.FindAllStringSubmatch(complaints.Error(), -1) {
		problems = append(problems, problem{path: line[1], message: line[2]})
	}
	if len(problems) == 0 {
		return nil, complaints
	}
	return problems, nil
}
