package web

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

// How many of each the front page shows.
const (
	shownReleases = 10
	shownChanged  = 20
	shownWants    = 20
)

type overview struct {
	Charts   []chart
	Since    time.Time
	Releases []index.Release
	Origin   ingest.OriginHealth
	Offline  bool
	Changed  [][]artifact.Record
	Blocks   []wire.Event
	Damaged  []blobs.Object
	Wants    []wire.Want
}

// Overview renders the front page.
func (s *Site) Overview(ctx context.Context, v Visit) ([]byte, error) {
	d, err := s.catalog.Decisions()
	if err != nil {
		return nil, err
	}
	releases, err := s.releases(v, func(index.Release) bool { return true }, shownReleases)
	if err != nil {
		return nil, err
	}
	changed, err := s.changed(v)
	if err != nil {
		return nil, err
	}
	samples := s.metrics.History()
	page := overview{
		Charts:   charts(samples),
		Since:    samples[0].Time,
		Releases: releases,
		Origin:   s.ingest.Health(),
		Offline:  s.offline,
		Changed:  changed,
		Damaged:  s.blobs.Damaged(),
	}
	if v.isAdmin() {
		page.Blocks = d.InForce(wire.Block)
		wants, _ := s.ingest.Wanted(ctx) // with the store away, the rest is still worth showing
		page.Wants = wants[:min(len(wants), shownWants)]
	}
	return render(s, v, "overview", "Overview", page)
}

// changed returns the records of names with bytes held aside, on which no operator has ruled.
func (s *Site) changed(v Visit) ([][]artifact.Record, error) {
	disputed, err := s.catalog.List(index.Page{Disputed: true, Limit: 1000})
	if err != nil {
		return nil, err
	}
	var changed [][]artifact.Record
	for _, records := range disputed {
		if len(changed) == shownChanged {
			break
		}
		if s.catalog.Undecided(records) && s.mayRead(v, s.catalog.Winner(records)) {
			changed = append(changed, records)
		}
	}
	return changed, nil
}
