package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
)

// chart is one figure and its course.
type chart struct{ Title, Value, Points string }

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

// plot scales a series into a 300 by 60 box, from zero.
func plot(samples []metrics.Sample, value func(metrics.Sample) float64) string {
	top, span := 1.0, max(samples[len(samples)-1].Time.Sub(samples[0].Time), 1)
	for _, s := range samples {
		top = max(top, value(s))
	}
	var points []string
	for _, s := range samples {
		points = append(points, fmt.Sprintf("%.1f,%.1f", 300*float64(s.Time.Sub(samples[0].Time))/float64(span), 58-56*value(s)/top))
	}
	return strings.Join(points, " ")
}

func hitRate(s metrics.Sample) float64 { return float64(s.Hits) / float64(max(s.Hits+s.Misses, 1)) }

// Overview renders the front page.
func (s *Site) Overview(v Visit) ([]byte, error) {
	d, err := s.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	samples := s.Metrics.History()
	now := samples[len(samples)-1]
	page := overview{Since: samples[0].Time, Origin: s.Health(), Offline: s.Offline, Charts: []chart{
		{"Hit rate", fmt.Sprintf("%.1f%%", 100*hitRate(now)), plot(samples, hitRate)},
		{"Served", units.Bytes(now.Served), plot(samples, func(s metrics.Sample) float64 { return float64(s.Served) })},
		{"Saved by deltas and zstd", units.Bytes(now.Saved), plot(samples, func(s metrics.Sample) float64 { return float64(s.Saved) })},
		{"Store size", units.Bytes(now.StoreBytes), plot(samples, func(s metrics.Sample) float64 { return float64(s.StoreBytes) })},
	}}
	if page.Releases, err = s.releases(v, func(index.Release) bool { return true }, 10); err != nil {
		return nil, err
	}
	disputed, err := s.Catalog.List(index.Page{Disputed: true, Limit: 1000})
	for _, records := range disputed {
		if s.Catalog.Undecided(records) && s.Policy.Check(v.Caller, s.Catalog.Winner(records)) == nil && len(page.Changed) < 20 {
			page.Changed = append(page.Changed, records)
		}
	}
	if page.Damaged = s.Blobs.Damaged(); v.Admin() {
		page.Blocks = d.InForce(wire.Block)
		page.Wants, _ = s.Wanted(v) // with the store away, the rest is still worth showing
		page.Wants = page.Wants[:min(len(page.Wants), 20)]
	}
	if err != nil {
		return nil, err
	}
	return render(s, v, "overview", "Overview", page)
}
