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
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Request says what goes into a bundle.
type Request struct {
	// Lock and Wants are paths of files that name what to fetch. A want that cannot be had is left out.
	Lock, Wants string
	// Selection picks from what the mirror holds, by its Tags. An empty Source means any.
	Selection wire.Selection
	// Programs are local executables to add.
	Programs []string
	// Since is an earlier bundle or an inventory. The losses in an inventory count as wants.
	Since     string
	Originals bool
}

// Exporter talks to a mirror.
type Exporter struct {
	Mirror *remote.Mirror
	Notice func(string)
}

// choose returns the records that the lock and the selection name. If any cannot be had, it names them all.
func (e Exporter) choose(ctx context.Context, req Request) (map[artifact.Name]item, error) {
	pins, err := pinsOf(req)
	if err != nil {
		return nil, err
	}
	chosen := map[artifact.Name]item{}
	for _, tag := range req.Selection.Tags {
		more, err := e.underTag(ctx, req.Selection, tag, chosen)
		if err != nil {
			return nil, err
		}
		pins = append(pins, more...)
	}
	records, errs := e.resolve(ctx, pins)
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("the bundle would be incomplete, so none is written:\n%w", err)
	}
	for _, r := range records {
		chosen[r.Name] = item{Record: r}
	}
	return chosen, nil
}

// resolve returns a record or an error for each pin.
func (e Exporter) resolve(ctx context.Context, pins []lockfile.Pin) ([]artifact.Record, []error) {
	records, errs := make([]artifact.Record, len(pins)), make([]error, len(pins))
	var group errgroup.Group
	group.SetLimit(4)
	for i, pin := range pins {
		group.Go(func() error {
			records[i], errs[i] = e.Mirror.Resolve(ctx, pin.Name, false)
			got := records[i].Content.Digest
			if errs[i] == nil && !pin.Digest.IsZero() && got != pin.Digest {
				errs[i] = fault.Corrupt("%s is %s on the mirror, but %s in the lock", pin.Name, got, pin.Digest)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return records, errs
}

// inOrder puts old releases first, so that each can be the next one's base.
func inOrder(chosen map[artifact.Name]item) []item {
	return slices.SortedFunc(maps.Values(chosen), func(a, b item) int {
		return cmp.Or(strings.Compare(a.Name.Source(), b.Name.Source()), tagorder.Compare(a.Name.Tag(), b.Name.Tag()),
			cmp.Compare(a.Content.Size, b.Content.Size), strings.Compare(a.Name.Asset(), b.Name.Asset()))
	})
}

func pinsOf(req Request) (pins []lockfile.Pin, err error) {
	if req.Lock != "" {
		lock, err := lockfile.Read(req.Lock)
		if err != nil {
			return nil, err
		}
		var platforms []string
		for _, text := range req.Selection.Platforms {
			on, _ := platform.Parse(text) // the selection was validated
			if platforms = append(platforms, on.String()); lock.Covers(on.String()) != nil {
				return nil, lock.Covers(on.String())
			}
		}
		pins = lock.Pins(platforms)
	}
	return pins, nil
}

// underTag adds what the mirror holds under a tag, and returns the names that were asked for in full and must be fetched.
func (e Exporter) underTag(ctx context.Context, s wire.Selection, tag string, chosen map[artifact.Name]item) (missing []lockfile.Pin, err error) {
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
		} else if err != nil {
			return nil, err
		} else {
			chosen[r.Name] = item{Record: r}
		}
	}
	for _, kind := range s.Components {
		platforms := s.Platforms
		if len(platforms) == 0 {
			platforms = []string{""}
		}
		for _, text := range platforms {
			if slices.ContainsFunc(held, wire.Selection{Components: []string{kind}, Platforms: strings.Fields(text)}.Matches) {
				continue
			}
			on, _ := platform.Parse(text)
			names, err := componentname.Candidates(src.Name, tag, spelling.Fold(kind), on)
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

// noteEmptyFiles warns of what an older importer takes for damage.
func (e Exporter) noteEmptyFiles(items []item) {
	for _, it := range items {
		if it.Content.Size == 0 {
			e.Notice(fmt.Sprintf("%s is empty. If the other side calls the bundle damaged, upgrade it: --self carries the programs.", it.Name))
		}
	}
}
