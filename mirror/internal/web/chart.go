package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
)

// chart is one figure and its course.
type chart struct{ Title, Value, Points string }

// A plot is this wide, and rises from its baseline by up to its height.
const (
	plotWidth    = 300
	plotBaseline = 58
	plotHeight   = 56
)

func charts(samples []metrics.Sample) []chart {
	now := samples[len(samples)-1]
	ofBytes := func(title string, size func(metrics.Sample) int64) chart {
		points := plot(samples, func(s metrics.Sample) float64 { return float64(size(s)) })
		return chart{Title: title, Value: units.Bytes(size(now)), Points: points}
	}
	return []chart{
		{Title: "Hit rate", Value: fmt.Sprintf("%.1f%%", 100*hitRate(now)), Points: plot(samples, hitRate)},
		ofBytes("Served", func(s metrics.Sample) int64 { return s.Served }),
		ofBytes("Saved by deltas and zstd", func(s metrics.Sample) int64 { return s.Saved }),
		ofBytes("Store size", func(s metrics.Sample) int64 { return s.StoreBytes }),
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
