package ingest

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// stageTwin gives a name the bytes that the same asset has in another release,
// if the origin lists that digest for it. It returns nil if they must be downloaded.
// Only the name's own source is searched: a manifest must not be able to claim
// the bytes of a source that its readers may not see.
func (in *Ingest) stageTwin(ctx context.Context, name artifact.Name, original artifact.Digest) *Staged {
	tags, _ := in.catalog.Tags(name.Source(), name.Asset()) // any trouble here only means a download
	for _, tag := range slices.Backward(tags) {
		other, _ := artifact.NewName(name.Source(), tag, name.Asset())
		records, _ := in.catalog.Records(ctx, other)
		i := slices.IndexFunc(records, func(r artifact.Record) bool { return r.Original.Digest == original })
		if i < 0 {
			continue
		}
		twin := records[i]
		objects, _ := in.blobs.Objects(ctx, twin.Content.Digest)
		objects = slices.DeleteFunc(objects, func(o blobs.Object) bool { return !in.blobs.Sound(o) })
		if len(objects) == 0 {
			return nil
		}
		return &Staged{stored: objects, Record: artifact.Record{
			Name:     name,
			Content:  twin.Content,
			Blake3:   twin.Blake3,
			Original: twin.Original,
			From:     twin.From,
			Private:  twin.Private,
			Verified: true,
		}}
	}
	return nil
}
