package fetch

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// attempts is how often a download starts over after wrong or changed bytes.
const attempts = 3

// transfer is one asset's way into the cache. Its caller holds the name's lock.
type transfer struct {
	fetcher *Fetcher
	pin     lockfile.Pin
	stream  *stream
	how     string // for the summary
	// derived says that it was made here, and not downloaded.
	derived bool
}

func (t *transfer) run(ctx context.Context) (cache.File, error) {
	t.stream.partial.clearTemporary()
	route := t.download
	if _, isDescriptors := derivation.KindOf(t.pin.Name); isDescriptors {
		route = t.descriptors
	}
	file, err := route(ctx)
	if !wasInterrupted(err) {
		os.RemoveAll(t.stream.partial.dir)
	}
	return file, err
}

func (t *transfer) download(ctx context.Context) (cache.File, error) {
	link := t.fetcher.Uplink
	fromMirror, fromOrigin := t.fromMirror, t.fromOrigin
	if download.IsName(t.pin.Name) {
		fromMirror, fromOrigin = t.addressFromMirror, t.addressFromOrigin
	}
	viaMirror := func() (cache.File, error) {
		file, err := fromMirror(ctx)
		if err == nil {
			link.MirrorAnswered()
		}
		return file, err
	}
	viaOrigin := func() (cache.File, error) { return fromOrigin(ctx) }
	return uplink.Route(link, viaMirror, viaOrigin)
}

// install puts into the cache what fill writes. fill returns its record, with the digests that it has checked.
func (t *transfer) install(fill func(io.Writer) (artifact.Record, error)) (cache.File, error) {
	return t.fetcher.Cache.Install(t.pin.Name, func(w io.Writer) (artifact.Record, error) {
		r, err := fill(w)
		if err != nil {
			return r, err
		}
		if err := t.fetcher.accept(t.pin, r); err != nil {
			return r, err
		}
		return r, t.pin.CheckSums(verify.SumsOf(r))
	})
}

// accept refuses content that is not the wanted one.
func (f *Fetcher) accept(pin lockfile.Pin, r artifact.Record) error {
	if err := f.checkImportedBlocks(r); err != nil {
		return err
	}
	if !pin.Allows(r.Content.Digest) && !pin.URL.IsZero() && f.Uplink.Mirror != nil {
		const format = "the mirror has %s as %s, and the lock requires %s: if the lock is right, have its operator " +
			"run 'planton-mirror approve %s'; if not, run 'planton lock --downloads --update'"
		return fault.Corrupt(format, pin.URL, r.Content.Digest, pin.Digest, pin.Name)
	}
	if !pin.Allows(r.Content.Digest) && !pin.URL.IsZero() {
		return fmt.Errorf("%w; it is now %s", download.MovedOn(pin.URL, pin.Name), r.Content.Digest)
	}
	if !pin.Allows(r.Content.Digest) {
		const format = "%s is %s, but the lock or checksum requires %s; if the change is expected, update that " +
			"(a lock, with 'planton lock --update')"
		return fault.Corrupt(format, pin.Name, r.Content.Digest, pin.Digest)
	}
	return nil
}

// readAsset writes the content of an asset that arrives as published, and describes both.
func (t *transfer) readAsset(w io.Writer, body *httpget.Body) (r artifact.Record, err error) {
	err = t.stream.read(body, func(in io.Reader) (err error) {
		if err := verify.DefaultLimits.CheckSize(body.Size); err != nil {
			return err
		}
		if !assetkind.Of(t.pin.Name).Gzipped() {
			in = io.TeeReader(in, w)
		}
		r, err = verify.Asset(t.pin.Name, in, w, verify.DefaultLimits)
		return err
	})
	return r, err
}
