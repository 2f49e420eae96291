package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
)

// chart is one figure and its course.
type chart struct{ Title, Value, Note, Points string }

// A plot is this wide, and rises from its baseline by up to its height.
const (
	plotWidth    = 300
	plotBaseline = 58
	plotHeight   = 56
)

// unknown stands for a figure that there is not yet.
const unknown = "–"

func charts(samples []metrics.Sample) []chart {
	now := samples[len(samples)-1]
	ofBytes := func(title string, size func(metrics.Sample) int64) chart {
		points := plot(samples, func(s metrics.Sample) float64 { return float64(size(s)) })
		return chart{Title: title, Value: units.Bytes(size(now)), Points: points}
	}
	storeSize := chart{Title: "Store size", Value: unknown, Note: "It is being measured"}
	if now.Measured {
		storeSize = ofBytes(storeSize.Title, func(s metrics.Sample) int64 { return s.StoreBytes })
	}
	return []chart{
		hitChart(samples),
		ofBytes("Served", func(s metrics.Sample) int64 { return s.Served }),
		ofBytes("Saved by deltas and zstd", func(s metrics.Sample) int64 { return s.Saved }),
		storeSize,
	}
}

func hitChart(samples []metrics.Sample) chart {
	now := samples[len(samples)-1]
	downloads := now.Hits + now.Misses
	if downloads == 0 {
		return chart{Title: "Hit rate", Value: unknown, Note: "No download yet"}
	}
	return chart{
		Title:  "Hit rate",
		Value:  strings.TrimSuffix(fmt.Sprintf("%.1f", 100*hitRate(now)), ".0") + "%",
		Note:   "of " + plural(int(downloads), "download"),
		Points: plot(samples, hitRate),
	}
}

func hitRate(s metrics.Sample) float64 {
	if s.Hits == 0 {
		return 0
	}
	return float64(s.Hits) / float64(s.Hits+s.Misses)
}

// plot scales a series into SVG points, from zero.
func plot(samples []metrics.Sample, value func(metrics.Sample) float64) string {
	if len(samples) == 1 {
		return ""
	}
	start := samples[0].Time
	span := max(samples[len(samples)-1].Time.Sub(start), time.Nanosecond)
	top := 1.0
	for _, s := range samples {
		top = max(top, value(s))
	}
	var points []string
	for _, s := range samples {
		x := plotWidth * float64(s.Time.Sub(start)) / float64(span)
		y := plotBaseline - plotHeight*value(s)/top
		points = append(points, fmt.Sprintf("%.1f,%.1f", x, y))
	}
	return strings.Join(points, " ")
}
