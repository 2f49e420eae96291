package upkeep

import (
	"context"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// importObjects stores the content of each of a bundle's objects, unless the store has it sound already.
// It returns the BLAKE3 of each content that it has read.
func (u *Upkeep) importObjects(
	ctx context.Context, b *bundle.Reader, report *wire.Report, progress *work.Progress,
) (map[artifact.Blob]artifact.Blake3, error) {
	computed := map[artifact.Blob]artifact.Blake3{}
	named := map[artifact.Digest][]artifact.Record{}
	for _, r := range b.Records {
		named[r.Content.Digest] = append(named[r.Content.Digest], r)
	}
	files := newFileImport(u, report)
	progress.Begin("storing", len(b.Objects))
	err := b.Each(func(o bundle.Object, body io.Reader) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		defer progress.Advance()
		if o.IsFile() || o.Encoding == bundle.Tree {
			return files.add(ctx, o, body)
		}
		held, err := u.holdsImported(ctx, o)
		if err != nil || held {
			return err
		}
		staged, err := u.stageImported(ctx, o, named[o.Content.Digest], body)
		if err != nil {
			return err
		}
		defer staged.Discard()
		if err := u.Ingest.Store(ctx, staged); err != nil {
			return err
		}
		computed[o.Content] = staged.Record.Blake3
		report.Add("stored", o.Size)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return computed, files.finish(ctx)
}

// holdsImported reports whether the store has a sound object that gives all that o does.
func (u *Upkeep) holdsImported(ctx context.Context, o bundle.Object) (bool, error) {
	c, err := newExaminer(u.Blobs).examine(ctx, o.Content.Digest)
	if err != nil {
		return false, err
	}
	for _, held := range c.sound {
		isSameOriginal := held.Kind == blobs.Original && held.Blob == o.Blob
		if o.Encoding == bundle.Original && !isSameOriginal {
			continue
		}
		if held.Kind != blobs.Delta || u.Blobs.Prove(ctx, held, o.Content) == nil {
			return true, nil
		}
	}
	return false, nil
}

// stageImported verifies an object. records are the bundle's names for its content.
func (u *Upkeep) stageImported(
	ctx context.Context, o bundle.Object, records []artifact.Record, body io.Reader,
) (*ingest.Staged, error) {
	i := slices.IndexFunc(records, func(r artifact.Record) bool { return r.Original == o.Blob })
	if o.Encoding != bundle.Original || i < 0 {
		decode := func(w io.Writer) error { return o.Decode(w, body, u.rebuilder(ctx, o)) }
		return u.Ingest.StageContent(ctx, records[0], decode)
	}
	staged, err := u.Ingest.Stage(ctx, records[i].Name, body)
	if err != nil {
		return nil, err
	}
	if err := verify.Match(staged.Record.Content, o.Content); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}
