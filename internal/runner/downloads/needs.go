package downloads

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Needs is what one resource downloads, each thing at the version that it would get.
type Needs struct {
	// Findings have gained a gap for whatever cannot be carried.
	Findings survey.Findings
	Charts   []NeededChart
	Files    []lockfile.Entry
}

// NeededChart is a chart's entry, and how the program installs it.
type NeededChart struct {
	Entry lockfile.Entry
	Asked survey.Chart
}

// Entries returns those of the charts and the files.
func (n Needs) Entries() (entries []lockfile.Entry) {
	for _, chart := range n.Charts {
		entries = append(entries, chart.Entry)
	}
	return append(entries, n.Files...)
}

// Surveyor looks at one resource's program.
type Surveyor func(context.Context, survey.Getter) (survey.Findings, error)

// Needs surveys a resource, and resolves all that is found, or fails with every cause.
func (r *Resolver) Needs(ctx context.Context, asker Asker, look Surveyor) (Needs, error) {
	found, err := look(ctx, func(ctx context.Context, address download.Address) (cache.File, error) {
		e, err := r.File(ctx, asker, address)
		if err != nil {
			return cache.File{}, err
		}
		return r.Get(ctx, e)
	})
	if err != nil {
		return Needs{}, err
	}
	needs := Needs{Findings: found}
	var failures []error
	isFound := func(err error) bool {
		if errors.Is(err, fault.ErrInvalid) {
			needs.Findings.AddGap("%v", err)
		} else if err != nil {
			failures = append(failures, err)
		}
		return err == nil
	}
	for _, chart := range found.Charts {
		e, err := r.Chart(ctx, asker, chart)
		if isFound(err) {
			needs.Charts = append(needs.Charts, NeededChart{Entry: e, Asked: chart})
		}
	}
	for _, url := range found.Files {
		e, err := r.fileAt(ctx, asker, url)
		if isFound(err) {
			needs.Files = append(needs.Files, e)
		}
	}
	return needs, errors.Join(failures...)
}

func (r *Resolver) fileAt(ctx context.Context, asker Asker, url string) (lockfile.Entry, error) {
	address, err := download.Parse(url)
	if err != nil {
		return lockfile.Entry{}, err
	}
	if err := checkSeen(address.Host()); err != nil {
		return lockfile.Entry{}, err
	}
	return r.File(ctx, asker, address)
}

// checkSeen keeps a lock from pinning what it could not hold a run to.
func checkSeen(host string) error {
	if proxy.Sees(host) {
		return nil
	}
	return fault.Invalid("%s is on loopback, and programs reach that through no proxy", host)
}
