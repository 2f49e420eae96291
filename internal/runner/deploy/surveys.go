package deploy

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// SurveyOf asks what a resource downloads.
type SurveyOf struct {
	Resource *Resource
	Resolver *downloads.Resolver
	Upgrade  bool
}

// Surveyed is the answer.
type Surveyed struct {
	Resource downloads.Resource
	Resolver *downloads.Resolver
	// Label names it for a sentence.
	Label string
	Needs downloads.Needs
	Err   error
}

// SurveyAll answers in the order of its questions. It runs a program on each core.
func SurveyAll(ctx context.Context, questions []SurveyOf) []Surveyed {
	answers := make([]Surveyed, len(questions))
	var group errgroup.Group
	group.SetLimit(max(2, runtime.GOMAXPROCS(0)))
	for i, q := range questions {
		m := q.Resource.manifest
		label := m.Kind + " " + m.Identity().Name
		answers[i] = Surveyed{Resource: q.Resource.InLock(), Resolver: q.Resolver, Label: label}
		asker := downloads.Asker{Resource: answers[i].Resource, Upgrade: q.Upgrade}
		group.Go(func() error {
			answers[i].Needs, answers[i].Err = q.Resolver.Needs(ctx, asker, q.Resource.Survey)
			return nil
		})
	}
	_ = group.Wait() // each answer has its own error
	return answers
}

// SurveyAsLocked finds what each resource would download if it were deployed now, under its own lock.
func SurveyAsLocked(ctx context.Context, resources []*Resource) []Surveyed {
	resolvers := map[*pins.Pins]*downloads.Resolver{}
	var questions []SurveyOf
	for _, r := range resources {
		pinned := r.project.Pins
		if resolvers[pinned] == nil {
			isFrozen := pinned.Strict && pinned.Lock.PinsDownloads
			resolvers[pinned] = &downloads.Resolver{Fetcher: r.project.Fetcher, Before: pinned.Lock, Frozen: isFrozen}
		}
		questions = append(questions, SurveyOf{Resource: r, Resolver: resolvers[pinned]})
	}
	answers := SurveyAll(ctx, questions)
	for i, answer := range answers {
		if errors.Is(answer.Err, downloads.ErrNotPinned) {
			answers[i].Err = fault.Refused("%v, and --locked is set: run 'planton lock --downloads'", answer.Err)
		}
	}
	return answers
}
