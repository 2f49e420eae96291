// Package outdated compares what a lock pins with the newest that can be had. It downloads no binary.
package outdated

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Status is how an entry stands.
type Status string

// The statuses.
const (
	// Current has nothing newer, by its origin's own word.
	Current Status = "current"
	// Outdated has a newer version that a lock could take.
	Outdated Status = "outdated"
	// Held has a newer version that a planton.yaml, or something else in the lock, rules out.
	Held Status = "held"
	// Unknown could not be asked about.
	Unknown Status = "unknown"
)

// Row is one entry of a lock.
type Row struct {
	// Type is the kind of entry, as the lock has it.
	Type   string `json:"type"`
	Name   string `json:"name"`
	Source string `json:"source"`
	Locked string `json:"locked"`
	// Newest is empty if that is unknown. For a provider it is the newest that its modules allow.
	Newest string `json:"newest,omitempty"`
	Status Status `json:"status"`
	Note   string `json:"note,omitempty"`
}

// List returns a row for each entry of a project's lock but the schemas, which go with their modules.
// A question that fails makes its rows unknown, and leaves the others.
func List(ctx context.Context, p *project.Project) ([]Row, error) {
	if !p.Pins.HasFile() {
		return nil, fault.Invalid("there is no %s here or above: %s", lockfile.FileName, pins.WriteOne)
	}
	s := &survey{
		project: p,
		latest:  map[question]answer[wire.Latest]{},
		offers:  map[tofudist.Provider]answer[fetch.Offer]{},
		needs:   map[string][]tfmodule.Requirement{},
	}
	var rows []Row
	for kind, e := range p.Pins.Lock.Entries() {
		row := Row{Type: kind, Name: e.Name, Source: e.Source, Locked: e.Tag}
		switch kind {
		case lockfile.KindDescriptors:
		case lockfile.KindProvider:
			rows = append(rows, s.provider(ctx, row)...)
		case lockfile.KindModule:
			rows = append(rows, s.release(ctx, row, contract.Terraform))
		case lockfile.KindPlugin:
			rows = append(rows, s.plugin(ctx, row))
		default:
			rows = append(rows, s.release(ctx, row, contract.Pulumi))
		}
	}
	applyHolds(ctx, p, rows)
	return rows, ctx.Err()
}

// survey asks each question once.
type survey struct {
	project *project.Project
	latest  map[question]answer[wire.Latest]
	offers  map[tofudist.Provider]answer[fetch.Offer]
	// needs are by a module's source and name.
	needs map[string][]tfmodule.Requirement
}

type question struct {
	source string
	engine contract.Engine
}

type answer[T wire.Latest | fetch.Offer] struct {
	value T
	err   error
}

func (s *survey) release(ctx context.Context, row Row, engine contract.Engine) Row {
	q := question{source: row.Source, engine: engine}
	latest, wasAsked := s.latest[q]
	if !wasAsked {
		latest.value, latest.err = s.project.Fetcher.Newest(ctx, row.Source, engine)
		s.latest[q] = latest
	}
	if latest.err != nil {
		return row.unknown(latest.err.Error())
	}
	return row.against(latest.value.Tag, tagorder.Compare(latest.value.Tag, row.Locked) > 0, latest.value.Confirmed)
}

// plugin is never outdated by itself: its version is the one that a component or a state asks for.
func (s *survey) plugin(ctx context.Context, row Row) Row {
	row = s.release(ctx, row, contract.Pulumi)
	if row.Status == Outdated {
		row.Status = Held
		row.Note = "it moves with its component"
	}
	return row
}

func (row Row) unknown(why string) Row {
	row.Status = Unknown
	row.Note = why
	return row
}

const notAsked = "its origin was not asked"

// against completes a row. An answer that is not the origin's
// can show that there is something newer, but not that there is none.
func (row Row) against(newest string, isNewer, confirmed bool) Row {
	if !isNewer && !confirmed {
		return row.unknown(notAsked + ", and nothing newer is at hand")
	}
	row.Newest = newest
	row.Status = Current
	if isNewer {
		row.Status = Outdated
	}
	if !confirmed {
		row.Note = notAsked + ", and may have a newer one still"
	}
	return row
}
