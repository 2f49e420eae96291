package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// descriptors takes a kind's descriptors from the mirror, or else derives them. No origin has them.
func (t *transfer) descriptors(ctx context.Context) (cache.File, error) {
	f := t.fetcher
	if f.Uplink.Mirror == nil {
		return t.derive(ctx, f.Named)
	}
	file, mirrorErr := t.fromMirror(ctx)
	switch {
	case errors.Is(mirrorErr, fault.ErrOffline):
		// An older mirror may hold the input. Asking in earnest would put that on its want-list too.
		return t.derive(ctx, func(ctx context.Context, input artifact.Name) (cache.File, error) {
			if _, cached := f.Cache.Lookup(input); !cached && !f.mirrorHolds(ctx, input) {
				return cache.File{}, mirrorErr
			}
			return f.Named(ctx, input)
		})
	case errors.Is(mirrorErr, artifact.ErrAbsent), f.Uplink.GoesRound(mirrorErr):
		return t.derive(ctx, f.Named) // an older mirror takes them for an asset that the origin lacks
	}
	return file, mirrorErr
}

// getter brings an asset into the cache.
type getter func(context.Context, artifact.Name) (cache.File, error)

func (t *transfer) derive(ctx context.Context, get getter) (cache.File, error) {
	name := t.pin.Name
	var input cache.File
	var set []byte
	err := derivation.Search(t.fetcher.Sources.Get(name.Source()), name, func(inputName artifact.Name) (err error) {
		release := t.fetcher.Cache.Hold(ctx, inputName)
		defer release()
		input, err = get(ctx, inputName)
		if err != nil {
			return err
		}
		set, err = deriveFrom(input, name)
		return err
	})
	if err != nil {
		return cache.File{}, err
	}
	t.derived = true
	return t.install(func(w io.Writer) (artifact.Record, error) {
		r, err := verify.Asset(name, io.TeeReader(bytes.NewReader(set), w), io.Discard, verify.DefaultLimits)
		r.FirstSeen = time.Now().UTC()
		r.From = derivation.From(input.Record)
		r.Private = input.Private
		return r, err
	})
}

func deriveFrom(input cache.File, name artifact.Name) ([]byte, error) {
	content, err := os.Open(input.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	kind, _ := derivation.KindOf(name)
	return schema.Derive(input.Record, content, kind)
}
