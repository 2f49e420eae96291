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

// item is a record to carry.
type item struct {
	record artifact.Record
	// wanted says that the other side asked for it.
	wanted bool
	// optional says that nothing else did, so the bundle is written even if it cannot be had.
	optional bool
	// loss is why the other side asked, if it once held the name.
	loss wire.Loss
}

// choose returns the records that the lock and the selection name. If any cannot be had, it names them all.
func (e Exporter) choose(ctx context.Context, p *Plan, req Request) (map[artifact.Name]item, error) {
	pins, err := e.pinsOf(req)
	if err != nil {
		return nil, err
	}
	locked := len(pins)
	var selected []artifact.Record
	for _, tag := range req.Selection.Tags {
		held, missing, err := e.underTag(ctx, req.Selection, tag)
		if err != nil {
			return nil, err
		}
		selected = append(selected, held...)
		pins = append(pins, missing...)
	}
	records, errs := e.resolve(ctx, pins)
	if err := errors.Join(errs...); err != nil {
		return nil, incomplete(err)
	}
	// A lock names what its own modules need.
	needs, err := e.moduleNeeds(ctx, req.Selection, slices.Concat(selected, records[locked:]))
	if err != nil {
		return nil, incomplete(err)
	}
	for _, pin := range pins {
		p.refer(pin.URL, pin.Name)
	}
	lists := e.listsOf(ctx, p, pins)
	chosen := map[artifact.Name]item{}
	for _, r := range slices.Concat(selected, needs, records, lists) {
		chosen[r.Name] = item{record: r}
	}
	return chosen, nil
}

func incomplete(err error) error {
	return fmt.Errorf("the bundle would be incomplete, so none is written:\n%w", err)
}

// resolve returns a record or an error for each pin.
func (e Exporter) resolve(ctx context.Context, pins []lockfile.Pin) ([]artifact.Record, []error) {
	records := make([]artifact.Record, len(pins))
	errs := make([]error, len(pins))
	var group errgroup.Group
	group.SetLimit(4)
	for i, pin := range pins {
		group.Go(func() error {
			records[i], errs[i] = e.resolvePin(ctx, pin)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return records, errs
}

func (e Exporter) resolvePin(ctx context.Context, pin lockfile.Pin) (artifact.Record, error) {
	r, err := e.recordOf(ctx, pin)
	if err != nil {
		return r, err
	}
	if !pin.Digest.IsZero() && r.Content.Digest != pin.Digest {
		return r, fault.Corrupt("%s is %s on the mirror, but %s in the lock", pin.Name, r.Content.Digest, pin.Digest)
	}
	return r, nil
}

// inOrder puts old releases first, so that each can be the next one's base.
func inOrder(chosen map[artifact.Name]item) []item {
	return slices.SortedFunc(maps.Values(chosen), func(first, second item) int {
		a, b := first.record, second.record
		return cmp.Or(
			strings.Compare(a.Name.Source(), b.Name.Source()),
			tagorder.Compare(a.Name.Tag(), b.Name.Tag()),
			cmp.Compare(a.Content.Size, b.Content.Size),
			strings.Compare(a.Name.Asset(), b.Name.Asset()),
		)
	})
}

// pinsOf returns what the request's lock names for the selected platforms, all of which it must cover.
func (e Exporter) pinsOf(req Request) ([]lockfile.Pin, error) {
	if req.Lock == "" {
		return nil, nil
	}
	lock, err := lockfile.Read(req.Lock)
	if err != nil {
		return nil, err
	}
	if lock.MayLackDownloads() {
		e.Notice(req.Lock + " pins no downloads, so the bundle lacks any Helm chart or file that its programs " +
			"fetch as they deploy: run 'planton lock --downloads'")
	}
	return lock.PinsFor(req.Selection.ParsedPlatforms())
}

// underTag returns what the mirror holds under a tag, and the names that were asked for in full and must be fetched.
func (e Exporter) underTag(
	ctx context.Context, s wire.Selection, tag string,
) (held []artifact.Record, missing []lockfile.Pin, err error) {
	sources, err := remote.Get[wire.Sources](ctx, e.Mirror, "/v1/sources")
	if err != nil {
		return nil, nil, err
	}
	src, err := sources.Sources.Choose(s.Source, "")
	if err != nil {
		return nil, nil, err
	}
	query := url.Values{"tag": {tag}, "refused": {"true"}}
	if s.Source != "" {
		query.Set("source", src.Name)
	}
	held, assets, err := e.listSelected(ctx, s, query)
	if err != nil {
		return nil, nil, err
	}
	missing, err = missingComponents(s, src.Name, tag, assets)
	if err != nil {
		return nil, nil, err
	}
	modules, err := missingModules(s, src.Name, tag, assets)
	if err != nil {
		return nil, nil, err
	}
	missing = append(missing, modules...)
	if err := checkPlatforms(s, tag, assets); err != nil {
		return nil, nil, err
	}
	if len(assets) == 0 && len(missing) == 0 {
		const format = "the mirror holds nothing under %s: run 'planton-mirror sync --tag %[1]s' first"
		return nil, nil, fault.Absent(format, tag)
	}
	return held, missing, nil
}

// listSelected returns the records of a query that match the selection and are not blocked,
// and the assets of all that match.
func (e Exporter) listSelected(
	ctx context.Context, s wire.Selection, query url.Values,
) (allowed []artifact.Record, assets []string, err error) {
	for r, err := range e.Mirror.List(ctx, query) {
		if err != nil {
			return nil, nil, err
		}
		if !s.Matches(r.Name.Asset()) {
			continue
		}
		assets = append(assets, r.Name.Asset())
		_, err := e.Mirror.Held(ctx, r.Name, artifact.Digest{})
		if errors.Is(err, fault.ErrBlocked) {
			e.Notice(fmt.Sprintf("Leaving out %s: %v", r.Name, err))
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		allowed = append(allowed, r)
	}
	return allowed, assets, nil
}

// missingComponents names the selected components that are not among the assets. A pattern cannot be named.
func missingComponents(s wire.Selection, src, tag string, assets []string) (missing []lockfile.Pin, err error) {
	if !s.PicksBinaries() {
		return nil, nil
	}
	platforms := s.Platforms
	if len(platforms) == 0 {
		platforms = []string{""} // any that is held will do; otherwise this machine's is fetched
	}
	for _, kind := range s.Components {
		for _, text := range platforms {
			one := wire.Selection{Components: []string{kind}, Platforms: strings.Fields(text)}
			if slices.ContainsFunc(assets, one.Matches) {
				continue
			}
			on, _ := platform.Parse(text) // the selection was validated
			names, err := componentname.Candidates(src, tag, spelling.Fold(kind), on)
			if err != nil {
				return nil, fault.Absent("the mirror holds no %s under %s: sync it first", kind, tag)
			}
			missing = append(missing, lockfile.Pin{Name: names[0]})
		}
	}
	return missing, nil
}

// checkPlatforms fails if a selection that names no component finds none for one of its platforms.
func checkPlatforms(s wire.Selection, tag string, assets []string) error {
	if len(s.Components) > 0 || !s.PicksBinaries() {
		return nil
	}
	for _, text := range s.Platforms {
		anyComponent := wire.Selection{Components: []string{"*"}, Platforms: []string{text}}
		if !slices.ContainsFunc(assets, anyComponent.Matches) {
			return fault.Absent("the mirror holds no component for %s under %s: sync it first", text, tag)
		}
	}
	return nil
}
