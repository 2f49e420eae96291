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
	if info, ok := d.modules.Get(r.Content.Digest); ok {
		return info, nil
	}
	if !assetkind.Of(r.Name).Runs() {
		return gobin.Info{}, nil
	}
	info, err := store.GetJSON[gobin.Info](ctx, d.opts.Blobs.Store, modulesKey(r.Content.Digest))
	if blobs.Lost(err) {
		info, err = d.inspect(ctx, r.Content)
	}
	if err != nil {
		return info, err
	}
	d.modules.Add(r.Content.Digest, info)
	return info, nil
}

func modulesKey(content artifact.Digest) string { return "modules/" + content.Hex() + ".json" }

// inspect reads what content links, and stores that. It returns what it read even if the store does not take it.
func (d *Deriver) inspect(ctx context.Context, content artifact.Blob) (gobin.Info, error) {
	f, err := d.opts.Blobs.OpenContent(ctx, content)
	if err != nil {
		return gobin.Info{}, err
	}
	defer f.Close()
	info, _ := gobin.Read(f) // what is no Go binary links nothing
	err = store.PutJSON(ctx, d.opts.Blobs.Store, modulesKey(content.Digest), info)
	return info, err
}
