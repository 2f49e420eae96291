// Package export makes a bundle from what a running mirror holds or can fetch.
// It runs beside the signing key, which the server never sees.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/remote"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/wire"
)

// Request says what goes into a bundle.
type Request struct {
	// Lock and Wants are paths of files that name what to fetch.
	Lock, Wants string
	// Selection picks from what the mirror holds, by its Tags. An empty Source means any.
	Selection wire.Selection
	// Programs are local executables to add.
	Programs []string
	// Since is an earlier bundle or an inventory.
	Since     string
	Originals bool
}

// Exporter talks to a mirror.
type Exporter struct {
	Mirror *remote.Mirror
	Notice func(string)
}

// choose returns the records asked for. If any cannot be had, it names them all.
func (e Exporter) choose(ctx context.Context, req Request) ([]artifact.Record, error) {
	pins, err := pinsOf(req)
	if err != nil {
		return nil, err
	}
	chosen := map[artifact.Name]artifact.Record{}
	for _, tag := range req.Selection.Tags {
		more, err := e.underTag(ctx, req.Selection, tag, chosen)
		if err != nil {
			return nil, err
		}
		pins = append(pins, more...)
	}
	records, errs := make([]artifact.Record, len(pins)), make([]error, len(pins))
	var group errgroup.Group
	group.SetLimit(4)
	for i, pin := range pins {
		group.Go(func() error {
			if records[i], errs[i] = e.Mirror.Resolve(ctx, pin.Name, false); errs[i] == nil && !pin.Digest.IsZero() && records[i].Content.Digest != pin.Digest {
				errs[i] = fault.Corrupt("%s is %s on the mirror, but %s in the lock", pin.Name, records[i].Content.Digest, pin.Digest)
			}
			return nil
		})
	}
	if err := errors.Join(append(errs, group.Wait())...); err != nil {
		return nil, fmt.Errorf("the bundle would be incomplete, so none is written:\n%w", err)
	}
	for _, r := range records {
		chosen[r.Name] = r
	}
	// Old releases first, so that each can be the next one's base.
	return slices.SortedFunc(maps.Values(chosen), func(a, b artifact.Record) int {
		return cmp.Or(strings.Compare(a.Name.Source(), b.Name.Source()), source.CompareTags(a.Name.Tag(), b.Name.Tag()),
			cmp.Compare(a.Content.Size, b.Content.Size), strings.Compare(a.Name.Asset(), b.Name.Asset()))
	}), nil
}

func pinsOf(req Request) (pins []lockfile.Pin, err error) {
	if req.Lock != "" {
		lock, err := lockfile.Read(req.Lock)
		if err != nil {
			return nil, err
		}
		var platforms []string
		for _, text := range req.Selection.Platforms {
			on, _ := source.ParsePlatform(text) // the selection was validated
			if platforms = append(platforms, on.String()); lock.Covers(on.String()) != nil {
				return nil, lock.Covers(on.String())
			}
		}
		pins = lock.Pins(platforms)
	}
	if req.Wants == "" {
		return pins, nil
	}
	text, err := os.ReadFile(req.Wants)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
			name, err := artifact.ParseName(strings.TrimSpace(line))
			if err != nil {
				return nil, fault.Invalid("%s:%d: %w", req.Wants, i+1, err)
			}
			pins = append(pins, lockfile.Pin{Name: name})
		}
	}
	return pins, nil
}

// underTag adds what the mirror holds under a tag, and returns the names that were asked for in full and must be fetched.
func (e Exporter) underTag(ctx context.Context, s wire.Selection, tag string, chosen map[artifact.Name]artifact.Record) (missing []lockfile.Pin, err error) {
	sources, err := remote.Get[wire.Sources](ctx, e.Mirror, "/v1/sources")
	if err != nil {
		return nil, err
	}
	src, err := sources.Sources.Choose(s.Source, "")
	if err != nil {
		return nil, err
	}
	query, held := url.Values{"tag": {tag}, "refused": {"true"}}, []string{}
	if s.Source != "" {
		query.Set("source", src.Name)
	}
	for r, err := range e.Mirror.List(ctx, query) {
		if err != nil {
			return nil, err
		} else if !s.Matches(r.Name.Asset()) {
			continue
		}
		held = append(held, r.Name.Asset())
		if _, err := e.Mirror.Held(ctx, r.Name, artifact.Digest{}); errors.Is(err, fault.ErrBlocked) {
			e.Notice(fmt.Sprintf("Leaving out %s: %v", r.Name, err))
		} else if chosen[r.Name] = r; err != nil {
			return nil, err
		}
	}
	for _, kind := range s.Components {
		platforms := s.Platforms
		if len(platforms) == 0 {
			platforms = []string{""}
		}
		for _, platform := range platforms {
			if slices.ContainsFunc(held, wire.Selection{Components: []string{kind}, Platforms: strings.Fields(platform)}.Matches) {
				continue
			}
			on, _ := source.ParsePlatform(platform)
			names, err := source.ComponentNames(src.Name, tag, source.Fold(kind), on)
			if err != nil {
				return nil, fault.Absent("the mirror holds no %s under %s: sync it first", kind, tag)
			}
			missing = append(missing, lockfile.Pin{Name: names[0]})
		}
	}
	for _, platform := range s.Platforms {
		if len(s.Components) == 0 && !slices.ContainsFunc(held, wire.Selection{Components: []string{"*"}, Platforms: []string{platform}}.Matches) {
			return nil, fault.Absent("the mirror holds no component for %s under %s: sync it first", platform, tag)
		}
	}
	if len(held)+len(missing) == 0 {
		return nil, fault.Absent("the mirror holds nothing under %s: run 'planton-mirror sync --tag %[1]s' first", tag)
	}
	return missing, nil
}
