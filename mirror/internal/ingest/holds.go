package ingest

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// Holds reports whether the store has a record's content, whole or as an archive's files. It reads none of it.
func (in *Ingest) Holds(ctx context.Context, r artifact.Record) (bool, error) {
	objects, err := in.blobs.Objects(ctx, r.Content.Digest)
	if err != nil || len(objects) > 0 || !assetkind.Of(r.Name).HasFiles() {
		return len(objects) > 0, err
	}
	_, err = in.trees.Holding(ctx, r.Content.Digest, func(blobs.Object) bool { return false })
	if blobs.Lost(err) {
		return false, nil
	}
	return err == nil, err
}
