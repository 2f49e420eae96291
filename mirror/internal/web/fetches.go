package web

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

const (
	fetchesAge = 30 * 24 * time.Hour
	// maxFetches is how many entries of the audit log are summed up.
	maxFetches = 10_000
)

// fetches says who fetched some content.
type fetches struct {
	// Allowed is set for an admin. Nobody else is told more.
	Allowed  bool
	Fetchers []fetcher
	// More counts the fetchers that are not listed.
	More int
	// Partial is set if the log was not read back for all of fetchesAge.
	Partial bool
	Audit   paste.Command
}

type fetcher struct {
	Actor, Address string
	Count          int
	Last           time.Time
}

func (s *Site) fetchesOf(ctx context.Context, v Visit, digest artifact.Digest) *fetches {
	if !v.isAdmin() {
		return &fetches{}
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()

	// The sums are made on the way, so that a log which is too long to finish still gives its newest part.
	sums := map[[2]string]fetcher{}
	note := func(e wire.Entry) bool {
		if e.Action != "fetch" || e.Digest != digest {
			return false
		}
		key := [2]string{e.Actor, e.Address}
		sum := fetcher{Actor: e.Actor, Address: e.Address, Count: sums[key].Count + max(1, e.Count), Last: e.Time}
		if sums[key].Last.After(e.Time) {
			sum.Last = sums[key].Last
		}
		sums[key] = sum
		return true
	}
	entries, err := s.opts.Activity.Search(ctx, time.Now().Add(-fetchesAge), maxFetches, note)
	all := slices.SortedFunc(maps.Values(sums), func(a, b fetcher) int { return b.Last.Compare(a.Last) })
	admin := s.shell(v).AsAdmin()
	return &fetches{
		Allowed:  true,
		Fetchers: all[:min(len(all), pageSize)],
		More:     max(0, len(all)-pageSize),
		Partial:  err != nil || len(entries) == maxFetches,
		Audit:    admin.Program("planton-mirror", "audit", "--digest", digest.String(), "--since", "30d"),
	}
}
