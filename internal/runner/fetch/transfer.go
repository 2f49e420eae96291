package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
)

// attempts is how often a download starts over after wrong or changed bytes.
const attempts = 3

// transfer is one asset's way into the cache. Its caller holds the name's lock.
type transfer struct {
	fetcher *Fetcher
	pin     lockfile.Pin
	partial partial

	received int64  // bytes on the wire
	how      string // for the summary
}

func (t *transfer) run(ctx context.Context) (cache.File, error) {
	t.partial.clearTemporary()
	link := t.fetcher.Uplink
	viaMirror := func() (cache.File, error) {
		file, err := t.fromMirror(ctx)
		if err == nil {
			link.MirrorAnswered()
		}
		return file, err
	}
	viaOrigin := func() (cache.File, error) { return t.fromOrigin(ctx) }
	file, err := uplink.Route(link, viaMirror, viaOrigin)
	if !wasInterrupted(err) {
		os.RemoveAll(t.partial.dir)
	}
	return file, err
}

// wasInterrupted reports whether a download that ended with err is worth resuming.
func wasInterrupted(err error) bool {
	return err != nil && (!fault.Known(err) || errors.Is(err, artifact.ErrUnavailable))
}

func (t *transfer) summary(r artifact.Record) string {
	text := units.Bytes(t.received) + t.how
	saved := r.Original.Size - t.received
	if t.how == "" || saved <= 0 {
		return text
	}
	percent := math.Floor(1000*float64(saved)/float64(r.Original.Size)) / 10 // never rounded up to 100
	return fmt.Sprintf("%s, saving %s of %s (%.1f%%)", text, units.Bytes(saved), units.Bytes(r.Original.Size), percent)
}

// install puts into the cache what fill writes.
func (t *transfer) install(fill func(io.Writer) (artifact.Record, error)) (cache.File, error) {
	return t.fetcher.Cache.Install(t.pin.Name, fill)
}

// accept refuses content that is not the wanted one.
func (t *transfer) accept(r artifact.Record) error {
	if err := t.fetcher.checkImportedBlocks(r); err != nil {
		return err
	}
	if !t.pin.Allows(r.Content.Digest) {
		return fault.Corrupt("%s is %s, but the lock or checksum requires %s; if the change is expected, update that",
			t.pin.Name, r.Content.Digest, t.pin.Digest)
	}
	return nil
}

// resume starts a request where an earlier process left off.
func (t *transfer) resume(ctx context.Context, r httpget.Request) (*httpget.Body, error) {
	offset, etag := t.partial.state()
	return t.fetcher.Uplink.HTTP.Resume(ctx, r, offset, etag)
}

// read passes consume all of a response's bytes, the kept ones first.
func (t *transfer) read(body *httpget.Body, consume func(io.Reader) error) error {
	defer body.Close()
	defer t.fetcher.Report.Progress(t.pin.Name.Asset(), 0, 0)
	whole, done, err := t.partial.join(body, &meter{body: body, transfer: t})
	if err != nil {
		return err
	}
	err = consume(whole)
	done()
	if isWrongBytes(err) {
		t.partial.forget()
	}
	return err
}

func isWrongBytes(err error) bool {
	return errors.Is(err, artifact.ErrCorrupt) || errors.Is(err, httpget.ErrChanged)
}

type meter struct {
	body     *httpget.Body
	transfer *transfer
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	t := m.transfer
	t.received += int64(n)
	t.fetcher.Report.Progress(t.pin.Name.Asset(), m.body.Offset, m.body.Size)
	return n, err
}

// readAsset writes the content of an asset that arrives as published, and describes both.
func (t *transfer) readAsset(w io.Writer, body *httpget.Body) (artifact.Record, error) {
	r := artifact.Record{Name: t.pin.Name}
	err := t.read(body, func(in io.Reader) (err error) {
		if err := verify.DefaultLimits.CheckSize(body.Size); err != nil {
			return err
		}
		if !assetkind.Of(r.Name).Gzipped() {
			in = io.TeeReader(in, w)
		}
		r.Original, r.Content, err = verify.Asset(r.Name, in, w, verify.DefaultLimits)
		return err
	})
	return r, err
}
