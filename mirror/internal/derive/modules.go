package derive

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Modules returns what a component links, which is nothing if it is not a Go
// binary. The answer is kept in the store, and outlives the content.
func (d *Deriver) Modules(ctx context.Context, r artifact.Record) (gobin.Info, error) {
	if info, ok := d.modules.Get(r.Content.Digest); ok || !assetkind.Of(r.Name).Runs() {
		return info, nil
	}
	key := "modules/" + r.Content.Digest.Hex() + ".json"
	info, err := store.GetJSON[gobin.Info](ctx, d.Blobs.Store, key)
	if blobs.Lost(err) {
		f, openErr := d.Blobs.OpenContent(ctx, r.Content)
		if openErr != nil {
			return info, openErr
		}
		defer f.Close()
		info, _ = gobin.Read(f)
		err = store.PutJSON(ctx, d.Blobs.Store, key, info)
	}
	if err == nil {
		d.modules.Add(r.Content.Digest, info)
	}
	return info, err
}
