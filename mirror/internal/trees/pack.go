package trees

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// OpenPacked returns an item in its smallest whole form, if that has been made and the store says so within patience.
func (t *Trees) OpenPacked(ctx context.Context, item wire.Item, patience time.Duration) (*filecache.File, error) {
	if item.IsFile() {
		return t.blobs.OpenEncoded(ctx, item.Blob().Digest, blobs.Packed, patience)
	}
	if f, ok := t.blobs.OpenCached(item.Blob().Digest, blobs.Packed); ok {
		return f, nil
	}
	return nil, fault.Absent("%s is not packed", item.Record.Name)
}

// Pack sees to it that OpenPacked succeeds. A file goes into the store, if that has room and no other
// encoding of it. A component stays in the local cache: there are thousands.
func (t *Trees) Pack(ctx context.Context, item wire.Item) error {
	isMade, err := t.blobs.HasEncoded(ctx, item.Blob().Digest, blobs.Packed)
	if err != nil || isMade {
		return err
	}
	plain, err := t.Open(ctx, item)
	if err != nil {
		return err
	}
	defer plain.Close()
	encoded, err := t.blobs.Encode(ctx, item.Blob(), blobs.Packed, func(w io.Writer) error {
		return packed.Encode(ctx, w, plain.File)
	})
	if err != nil {
		return err
	}
	defer encoded.Discard()
	if !item.IsFile() || t.blobs.Crowded(encoded.Object) {
		return encoded.Cache()
	}
	return t.storeUnlessHeld(ctx, encoded)
}

func (t *Trees) storeUnlessHeld(ctx context.Context, encoded blobs.Encoded) error {
	held, err := t.blobs.Members(ctx, encoded.Object.Content)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(held, t.blobs.Sound) {
		return encoded.Cache()
	}
	if err := t.blobs.Put(ctx, encoded.Object, encoded.File); err != nil {
		return err
	}
	t.blobs.Warm(encoded.Object, encoded.File)
	return nil
}
