package locking

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// pinsDownloads reports whether the next lock is to have downloads. One that has them keeps them up to date.
func (j *job) pinsDownloads(opts pins.Options) bool {
	return opts.Downloads || j.project.Pins.Lock.PinsDownloads && !opts.NoDownloads
}

// pinDownloads adds them to a lock that has all else, since it is that lock's programs which are asked.
func (j *job) pinDownloads(ctx context.Context, next *lockfile.Lock, opts pins.Options) error {
	manifests, err := j.toSurvey(ctx, opts)
	if err != nil {
		return err
	}
	before := j.project.Pins.Lock
	resolver := &downloads.Resolver{Fetcher: j.project.Fetcher, Before: before, Update: opts.Update}
	surveyed, err := j.survey(ctx, manifests, next, resolver, opts)
	if err != nil {
		return err
	}
	var failures []error
	entries := j.keptDownloads(surveyed, opts.Prune)
	for _, s := range surveyed {
		if s.Err != nil {
			failures = append(failures, fmt.Errorf("find what %s downloads: %w", s.Label, s.Err))
		}
		for _, e := range s.Needs.Entries() {
			entries = addDownload(entries, e, s.Resource)
		}
		j.gaps = append(j.gaps, gapsOf(s)...)
	}
	for i, e := range entries {
		entries[i] = resolver.Renewed(e)
	}
	next.PinsDownloads = true
	next.Downloads = entries
	return errors.Join(failures...)
}

func gapsOf(s deploy.Surveyed) (lines []string) {
	for _, gap := range s.Needs.Findings.Gaps {
		lines = append(lines, fmt.Sprintf("The downloads of %s may not all be pinned: %s", s.Label, gap))
	}
	return lines
}

// survey looks at manifests as a deploy under a lock would run them.
func (j *job) survey(
	ctx context.Context, manifests []*manifest.Manifest, lock *lockfile.Lock, resolver *downloads.Resolver,
	opts pins.Options,
) ([]deploy.Surveyed, error) {
	under := j.project.Under(&pins.Pins{Lock: lock, Path: j.path()})
	reader := deploy.NewReader(under, deploy.Job{Tool: opts.Tool})
	var wanted []deploy.SurveyOf
	for _, m := range manifests {
		resource, err := reader.OpenLocked(ctx, m)
		if err != nil {
			return nil, err
		}
		upgrade := upgrades(opts, resource.Ref().Component)
		wanted = append(wanted, deploy.SurveyOf{Resource: resource, Resolver: resolver, Upgrade: upgrade})
	}
	return deploy.SurveyAll(ctx, wanted), ctx.Err()
}

// keptDownloads returns those of the lock before that other files' resources use, and those of a program
// that was not seen to its end.
func (j *job) keptDownloads(surveyed []deploy.Surveyed, prune bool) (kept []lockfile.Entry) {
	isOver := func(text string) bool {
		user := downloads.ParseResource(text, j.path())
		isSurveyed := slices.ContainsFunc(surveyed, func(s deploy.Surveyed) bool {
			return s.Resource == user || user.File != "" && s.Resource.File == user.File
		})
		isCutShort := slices.ContainsFunc(surveyed, func(s deploy.Surveyed) bool {
			return s.Resource == user && s.Needs.Findings.IsCutShort
		})
		return isSurveyed && !isCutShort || prune && user.IsGone()
	}
	for _, e := range j.project.Pins.Lock.Downloads {
		e.For = slices.DeleteFunc(slices.Clone(e.For), isOver)
		if len(e.For) > 0 {
			kept = append(kept, e)
		}
	}
	return kept
}

func addDownload(entries []lockfile.Entry, e lockfile.Entry, user downloads.Resource) []lockfile.Entry {
	i := slices.IndexFunc(entries, isSameDownload(e))
	if i < 0 {
		e.For = []string{user.String()}
		return append(entries, e)
	}
	users := append(entries[i].For, user.String())
	slices.Sort(users)
	entries[i].For = slices.Compact(users)
	return entries
}

func isSameDownload(e lockfile.Entry) func(lockfile.Entry) bool {
	return func(other lockfile.Entry) bool {
		return other.URL == e.URL && other.Index == e.Index && other.Name == e.Name && other.Version == e.Version
	}
}

// checkDownloads finds what the manifests download and the lock lacks.
func (in *inspection) checkDownloads(ctx context.Context) error {
	lock := in.job.project.Pins.Lock
	if !lock.PinsDownloads {
		in.addGap("its downloads are not locked")
		return nil
	}
	resolver := &downloads.Resolver{Fetcher: in.job.project.Fetcher, Before: lock, Frozen: true}
	manifests, err := in.job.asDeployed(ctx, in.job.manifests, in.job.locations)
	if err != nil {
		return err
	}
	surveyed, err := in.job.survey(ctx, manifests, lock, resolver, in.opts)
	if err != nil {
		return err
	}
	for _, s := range surveyed {
		if errors.Is(s.Err, downloads.ErrNotPinned) {
			in.addGap("%s: %v", s.Label, s.Err)
			continue
		}
		if s.Err != nil {
			return fmt.Errorf("find what %s downloads: %w", s.Label, s.Err)
		}
		for _, line := range gapsOf(s) {
			in.job.project.Report.Notice(line)
		}
		own := s.Resource.PinsIn(lock)
		for _, e := range s.Needs.Entries() {
			if !slices.ContainsFunc(own, isSameDownload(e)) {
				in.addGap("%s: %s is locked only for other manifests", s.Label, e.URL)
			}
		}
	}
	return nil
}
