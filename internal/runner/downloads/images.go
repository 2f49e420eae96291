package downloads

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

// Images returns those that a resource's workloads, charts and files name, as they spell them.
// gaps say why there may be more.
func (r *Resolver) Images(ctx context.Context, needs Needs) (found, gaps []string, _ error) {
	found = slices.Clone(needs.Findings.Images)
	gaps = slices.Concat(needs.Findings.Gaps, needs.Findings.ImageGaps)
	for _, chart := range needs.Charts {
		archive, err := r.read(ctx, chart.Entry)
		if err != nil {
			return nil, nil, err
		}
		rendered, missed, err := images.OfChart(archive, chart.Asked)
		if err != nil {
			return nil, nil, fmt.Errorf("render %s: %w", chart.Entry.URL, err)
		}
		found = append(found, rendered...)
		gaps = append(gaps, missed...)
	}
	for _, file := range needs.Files {
		documents, err := r.read(ctx, file)
		if err != nil {
			return nil, nil, err
		}
		listed, err := images.InYAML(documents)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("%s is not YAML", file.URL))
		}
		found = append(found, listed...)
	}
	return found, gaps, nil
}

// read returns a file, or a chart's archive.
func (r *Resolver) read(ctx context.Context, e lockfile.Entry) ([]byte, error) {
	file, err := r.Get(ctx, e)
	if err != nil {
		return nil, err
	}
	if e.URL.Kind() != download.OCIChart {
		return os.ReadFile(file.Path)
	}
	chart, err := ocichart.Open(file.Path)
	if err != nil {
		return nil, err
	}
	return chart.Archive(), nil
}
