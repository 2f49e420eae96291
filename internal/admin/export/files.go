package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// addFiles carries an archive as its files, if the other side has or gets another version to make them from.
// It reports false if the archive must go whole.
func (e Exporter) addFiles(ctx context.Context, p *Plan, r artifact.Record) (bool, error) {
	others, err := e.otherVersions(ctx, p, r)
	if err != nil || len(others) == 0 {
		return false, err
	}
	files, err := e.Mirror.Tree(ctx, r)
	if errors.Is(err, artifact.ErrAbsent) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if _, isSource := files.At(pulumidist.SourceMarker); isSource {
		return false, nil // only Pulumi can install it, and from the archive
	}

	list := bundle.Object{Encoding: bundle.Tree, Content: r.Content}
	if err := p.addObject(list, bytes.NewReader(files.Encode()), alreadyChecked); err != nil {
		return false, err
	}
	for _, file := range files.Files() {
		item := wire.Item{Record: r, File: file}
		if err := e.addFile(ctx, p, item, item.BasesIn(others)); err != nil {
			return false, fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return true, nil
}

// otherVersions returns those that the other side will have, and whose files the mirror still knows.
func (e Exporter) otherVersions(ctx context.Context, p *Plan, r artifact.Record) ([]deltabase.Archive, error) {
	var others []deltabase.Archive
	for _, other := range p.bases.OtherVersions(r.Name) {
		files, err := e.Mirror.Tree(ctx, other)
		if remote.Away(err) || ctx.Err() != nil {
			return nil, err
		}
		if err == nil {
			others = append(others, deltabase.Archive{Record: other, Tree: files})
		}
	}
	return others, nil
}

func (e Exporter) addFile(ctx context.Context, p *Plan, item wire.Item, bases []wire.Item) error {
	if p.carriesFile(item.Blob()) {
		return nil
	}
	if twin, ok := item.TwinIn(bases); ok && p.require(twin.Record.Content) {
		return p.addObject(objectFrom(item, twin, bundle.Same), bytes.NewReader(nil), alreadyChecked)
	}
	if err := e.addDelta(ctx, p, item, bases); !errors.Is(err, remote.ErrNoDelta) {
		return err
	}
	path := remote.ItemPath(item, "") + remote.AskPacked + "&patient=true"
	return e.Mirror.Stream(ctx, path, "zstd", func(body *httpget.Body) error {
		encodings := map[string]string{wire.EncodingPacked: bundle.Packed, "zstd": bundle.Zstd}
		o := objectOf(item, encodings[body.Header.Get("Content-Encoding")])
		return p.addObject(o, body, func(got artifact.Blob) error {
			if o.Encoding == "" || !remote.MatchesETag(body.Header, got) {
				return fault.Corrupt("the mirror did not send it sound, and compressed")
			}
			return nil
		})
	})
}

func objectOf(item wire.Item, encoding string) bundle.Object {
	o := bundle.Object{Encoding: encoding, Content: item.Blob()}
	if item.IsFile() {
		o.In = item.Record.Content
	}
	return o
}

func objectFrom(item, base wire.Item, encoding string) bundle.Object {
	o := objectOf(item, encoding)
	o.Base = base.Blob()
	if base.IsFile() {
		o.BaseIn = base.Record.Content
	}
	return o
}

// adviseTrees tells of the archives that go whole although another version of them has crossed.
func (e Exporter) adviseTrees(p *Plan) {
	var size int64
	for _, r := range p.Inventory.Records {
		if deltabase.IsVersioned(r.Name) && p.carries(r.Original) && len(p.bases.OtherVersions(r.Name)) > 0 {
			size += r.Original.Size
		}
	}
	if size >= worthAdvice {
		e.Notice(fmt.Sprintf("%s of plugins and CLIs go as published, for any client. With --trees they would go "+
			"as deltas, for a mirror of this version and locks of format 2.", units.Bytes(size)))
	}
}

const worthAdvice = 1 << 20
