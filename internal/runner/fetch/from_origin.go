package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

func (t *transfer) fromOrigin(ctx context.Context) (file cache.File, err error) {
	for range attempts {
		resumedAt, _ := t.stream.partial.state()
		file, err = t.install(func(w io.Writer) (artifact.Record, error) { return t.readOrigin(ctx, w) })
		keptPartMayBeDamaged := resumedAt > 0 && errors.Is(err, artifact.ErrCorrupt)
		if !keptPartMayBeDamaged && !errors.Is(err, httpget.ErrChanged) {
			break
		}
		t.stream.partial.forget()
	}
	return file, err
}

// readOrigin writes the asset's content, from the origin or from a cached file that has the digest which it lists.
func (t *transfer) readOrigin(ctx context.Context, w io.Writer) (artifact.Record, error) {
	var twin cache.File
	download, err := t.fetcher.Uplink.Origins.Open(ctx, origin.Want{
		Source: t.fetcher.Sources.Get(t.pin.Name.Source()),
		Name:   t.pin.Name,
		Open:   t.stream.resume,
		Holds: func(original artifact.Digest) (found bool) {
			twin, found = t.findTwin(original)
			return found
		},
	})
	if err != nil {
		return artifact.Record{}, err
	}
	var r artifact.Record
	if download.Body == nil {
		r, err = t.readTwin(w, twin)
	} else {
		r, err = t.readAsset(w, download.Body)
	}
	if err != nil {
		return r, fmt.Errorf("download %s: %w", download.From, err)
	}
	r.Verified, err = download.Check(r.Original.Digest, artifact.Digest{})
	if err != nil {
		return r, fmt.Errorf("download %s: %w", download.From, err)
	}
	r.FirstSeen = time.Now().UTC()
	r.From = download.From
	r.Private = download.Private
	return r, nil
}

// findTwin returns a sound copy of the asset, from another release, that was published with this digest.
func (t *transfer) findTwin(original artifact.Digest) (cache.File, bool) {
	name := t.pin.Name
	for _, f := range t.fetcher.Cache.List() {
		same := f.Original.Digest == original && f.Name.Asset() == name.Asset()
		if same && f.Name != name && f.Prove() == nil {
			return f, true
		}
	}
	return cache.File{}, false
}

func (t *transfer) readTwin(w io.Writer, twin cache.File) (artifact.Record, error) {
	t.how = " as it is unchanged from " + twin.Name.Tag()
	r := artifact.Record{Name: t.pin.Name, Content: twin.Content, Original: twin.Original}
	got, err := verify.Sums{Blob: r.Content}.CopyFile(w, twin.Path)
	r.Blake3 = got.Blake3
	return r, err
}
