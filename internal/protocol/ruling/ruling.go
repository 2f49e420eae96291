// Package ruling says what operators' decisions mean for a record. A mirror and
// a cache that was filled from bundles must agree on that.
package ruling

import (
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Set is the last word on each subject of each kind, withdrawals included.
type Set map[wire.EventKind]map[string]wire.Event

// Of returns what events add up to, in whatever order they come.
func Of(events []wire.Event) Set {
	s := Set{}
	for _, e := range events {
		if s[e.Kind] == nil {
			s[e.Kind] = map[string]wire.Event{}
		}
		if last, ok := s[e.Kind][e.Subject]; !ok || e.ID > last.ID {
			s[e.Kind][e.Subject] = e
		}
	}
	return s
}

// Get returns the decision in force on a subject.
func (s Set) Get(kind wire.EventKind, subject string) (wire.Event, bool) {
	e, ok := s[kind][subject]
	if !ok || e.Lifted {
		return wire.Event{}, false
	}
	return e, true
}

// History returns the last word on each subject of a kind, withdrawals included, oldest first.
func (s Set) History(kind wire.EventKind) []wire.Event {
	byID := func(a, b wire.Event) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(s[kind]), byID)
}

// Events returns the history of every kind, from which [Of] makes the same Set.
func (s Set) Events() (events []wire.Event) {
	for _, kind := range slices.Sorted(maps.Keys(s)) {
		events = append(events, s.History(kind)...)
	}
	return events
}

// Sources returns those that bundles have defined, oldest first.
func (s Set) Sources() (defined []source.Source) {
	for _, e := range s.History(wire.Define) {
		_, isDownload := download.KindOfSource(e.Subject) // it has no releases, and is defined only to be allowed
		if !e.Lifted && e.Source != nil && !isDownload {
			defined = append(defined, *e.Source)
		}
	}
	return defined
}

// Block returns the block that is in force on a record's name, on either of its digests or on its release,
// or on those of what it was derived from, or on the version of the provider whose zip it is.
func (s Set) Block(r artifact.Record) (wire.Event, bool) {
	if len(s[wire.Block]) == 0 {
		return wire.Event{}, false // most have none, and need not spell the subjects out
	}
	subjects := blockSubjects(r)
	if input, isDerived := derivation.InputOf(r); isDerived {
		subjects = append(subjects, blockSubjects(input)...)
	}
	if zip, isProvider := tofudist.PackageOf(r.Name); isProvider {
		subjects = append(subjects, zip.Provider.At(zip.Version))
	}
	for _, subject := range subjects {
		if e, ok := s.Get(wire.Block, subject); ok {
			return e, true
		}
	}
	return wire.Event{}, false
}

// blockSubjects lists the narrowest first, since its reason says the most.
func blockSubjects(r artifact.Record) []string {
	return append(wire.Subjects(r), wire.ReleaseSubject(r.Name.Source(), r.Name.Tag()))
}

// Blocks reports whether there is such a block.
func (s Set) Blocks(r artifact.Record) bool {
	_, blocked := s.Block(r)
	return blocked
}

// BlocksAnyDigest reports whether any block names bytes, which may then be those of a file in an archive.
func (s Set) BlocksAnyDigest() bool {
	for subject, e := range s[wire.Block] {
		if !e.Lifted && strings.HasPrefix(subject, "sha256:") {
			return true
		}
	}
	return false
}

// Approves reports whether an operator has chosen a record's content for its name.
func (s Set) Approves(r artifact.Record) bool {
	e, ok := s.Get(wire.Approve, r.Name.String())
	return ok && e.Value == r.Content.Digest.String()
}

// Supersedes reports whether an operator has chosen other content for a record's name.
func (s Set) Supersedes(r artifact.Record) bool {
	_, ok := s.Get(wire.Approve, r.Name.String())
	return ok && !s.Approves(r)
}
