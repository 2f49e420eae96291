package export

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// carryAll puts into the plan the items that the other side lacks, and describes them.
func (e Exporter) carryAll(ctx context.Context, p *Plan, items []item, req Request) ([]sbom.Item, error) {
	var all []sbom.Item
	for _, it := range items {
		if h := p.earlier[it.record.Name]; h != nil && h.Content == it.record.Content {
			h.Required = true
			continue
		}
		described, err := e.carry(ctx, p, it, req)
		switch {
		case err == nil:
			all = append(all, described)
		case it.optional && fault.Known(err) && ctx.Err() == nil: // a full disk here has no kind
			p.LeftOut = append(p.LeftOut, err)
		default:
			return nil, err
		}
	}
	return all, nil
}

// carry puts an item into the plan and describes it. If it fails, no part of the bundle depends on the item.
func (e Exporter) carry(ctx context.Context, p *Plan, it item, req Request) (sbom.Item, error) {
	r := it.record
	objects := len(p.Inventory.Objects)
	had := p.have[r.Content]
	undo := func(err error) (sbom.Item, error) {
		p.keepOnly(objects)
		p.have[r.Content] = had
		return sbom.Item{}, fmt.Errorf("export %s: %w", r.Name, err)
	}
	if err := e.addContent(ctx, p, it, req); err != nil {
		return undo(err)
	}
	info, err := e.modulesOf(ctx, r)
	if err != nil {
		return undo(err)
	}
	p.bases.Add(r)
	return sbom.Item{Record: r, Info: info}, nil
}

func (e Exporter) modulesOf(ctx context.Context, r artifact.Record) (gobin.Info, error) {
	if !assetkind.Of(r.Name).Runs() {
		return gobin.Info{}, nil
	}
	return remote.Get[gobin.Info](ctx, e.Mirror, remote.ContentPath(r, "/modules"))
}

// addContent chooses an item's form. One whose original is damaged on the other side gets that, if it can be had.
func (e Exporter) addContent(ctx context.Context, p *Plan, it item, req Request) error {
	// An archive that the other side has asked for by name is wanted whole.
	if req.Trees && !it.wanted && assetkind.Of(it.record.Name).HasFiles() && !p.require(it.record.Content) {
		if added, err := e.addFiles(ctx, p, it.record); added || err != nil {
			return err
		}
	}
	if req.Originals {
		return e.addAsPublished(ctx, p, it.record)
	}
	if it.loss == wire.DamagedOriginal {
		if err := e.addAsPublished(ctx, p, it.record); !errors.Is(err, errOriginalDropped) {
			return err
		}
	}
	return e.addSmallest(ctx, p, it.record)
}

// addAsPublished adds a record's original, unless the bundle can do without.
func (e Exporter) addAsPublished(ctx context.Context, p *Plan, r artifact.Record) error {
	if !assetkind.Of(r.Name).Reencoded() {
		return e.addSmallest(ctx, p, r) // it has no other form
	}
	if p.carries(r.Original) {
		return nil
	}
	return e.addOriginal(ctx, p, r)
}

// addSmallest adds a record's content in the smallest form that there is, unless the bundle can do without.
func (e Exporter) addSmallest(ctx context.Context, p *Plan, r artifact.Record) error {
	if p.require(r.Content) {
		return nil
	}
	if !assetkind.Of(r.Name).Reencoded() {
		return e.addOriginal(ctx, p, r)
	}
	bases := wire.ItemsOf(p.bases.Rank(r.Name, r.Content.Size))
	if err := e.addDelta(ctx, p, wire.Item{Record: r}, bases); !errors.Is(err, remote.ErrNoDelta) {
		return err
	}
	return e.addZstd(ctx, p, r)
}

// addDelta returns [remote.ErrNoDelta] if it adds nothing.
func (e Exporter) addDelta(ctx context.Context, p *Plan, item wire.Item, bases []wire.Item) error {
	request := remote.DeltaRequest{Target: item, Bases: bases, Patient: true, Newest: delta.V1}
	if p.Inventory.Format >= bundle.TreeFormat {
		request.Newest = delta.V2
	}
	return e.Mirror.Delta(ctx, request, func(base wire.Item, body io.Reader) error {
		if !p.require(base.Record.Content) {
			return remote.ErrNoDelta
		}
		return p.addObject(objectFrom(item, base, bundle.Delta), body, alreadyChecked)
	})
}

func alreadyChecked(artifact.Blob) error { return nil }

var errOriginalDropped = fault.Absent(
	"its original was dropped and cannot be fetched again: export without --originals")

func (e Exporter) addOriginal(ctx context.Context, p *Plan, r artifact.Record) error {
	return e.Mirror.Stream(ctx, source.DownloadPath(r.Name), "", func(body *httpget.Body) error {
		if body.Header.Get(wire.HeaderRecompressed) != "" {
			return errOriginalDropped
		}
		o := bundle.Object{Encoding: bundle.Original, Content: r.Content}
		return p.addObject(o, body, func(got artifact.Blob) error { return verify.Match(got, r.Original) })
	})
}

func (e Exporter) addZstd(ctx context.Context, p *Plan, r artifact.Record) error {
	return e.Mirror.Stream(ctx, remote.ContentPath(r, "")+"&patient=true", "zstd", func(body *httpget.Body) error {
		o := bundle.Object{Encoding: bundle.Zstd, Content: r.Content}
		return p.addObject(o, body, func(got artifact.Blob) error {
			if body.Header.Get("Content-Encoding") != "zstd" || !remote.MatchesETag(body.Header, got) {
				return fault.Corrupt("the mirror did not send sound zstd")
			}
			return nil
		})
	})
}
