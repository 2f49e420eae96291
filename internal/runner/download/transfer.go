package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// transfer is one asset's way into the cache. Its caller holds the name's lock.
type transfer struct {
	*Downloader
	name    artifact.Name
	want    artifact.Digest
	partial partial

	received int64  // bytes on the wire
	how      string // for the summary
}

func (t *transfer) summary(r artifact.Record) string {
	text := units.Bytes(t.received) + t.how
	if saved := r.Original.Size - t.received; t.how != "" && saved > 0 {
		text += fmt.Sprintf(", saving %s of %s (%.1f%%)", units.Bytes(saved), units.Bytes(r.Original.Size), math.Floor(1000*float64(saved)/float64(r.Original.Size))/10)
	}
	return text
}

// accept refuses content that is not the wanted one.
func (t *transfer) accept(r artifact.Record) error {
	if err := t.blockedHere(r); err != nil {
		return err
	}
	if !t.want.IsZero() && r.Content.Digest != t.want {
		return fault.Corrupt("%s is %s, but the lock or checksum requires %s; if the change is expected, update that", t.name, r.Content.Digest, t.want)
	}
	return nil
}

// open starts a request where an earlier process left off.
func (t *transfer) open(ctx context.Context, r httpget.Request) (*httpget.Body, error) {
	offset, etag := t.partial.state()
	return t.http.Resume(ctx, r, offset, etag)
}

// read passes consume all of a response's bytes, the kept ones first.
func (t *transfer) read(body *httpget.Body, consume func(io.Reader) error) error {
	defer body.Close()
	defer t.progress(t.name.Asset(), 0, 0)
	whole, done, err := t.partial.join(body, &meter{body, t})
	if err != nil {
		return err
	}
	err = consume(whole)
	if done(); errors.Is(err, artifact.ErrCorrupt) || errors.Is(err, httpget.ErrChanged) {
		t.partial.forget()
	}
	return err
}

type meter struct {
	body *httpget.Body
	t    *transfer
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.t.received += int64(n)
	m.t.progress(m.t.name.Asset(), m.body.Offset, m.body.Size)
	return n, err
}

// readAsset writes the content of an asset that arrives as published, and describes both.
func (t *transfer) readAsset(w io.Writer, body *httpget.Body) (r artifact.Record, err error) {
	r.Name = t.name
	err = t.read(body, func(in io.Reader) (err error) {
		if !assetkind.Of(t.name).Gzipped() {
			in = io.TeeReader(in, w)
		}
		if err = verify.DefaultLimits.CheckSize(body.Size); err == nil {
			r.Original, r.Content, err = verify.Asset(t.name, in, w, verify.DefaultLimits)
		}
		return err
	})
	return r, err
}

func (t *transfer) fromOrigin(ctx context.Context) (f File, err error) {
	for range 3 {
		resumed, _ := t.partial.state()
		f, err = t.Install(t.name, func(w io.Writer) (artifact.Record, error) { return t.readOrigin(ctx, w) })
		// The kept part may have been the damaged one.
		if !errors.Is(err, httpget.ErrChanged) && (resumed == 0 || !errors.Is(err, artifact.ErrCorrupt)) {
			break
		}
		t.partial.forget()
	}
	return f, err
}

// readOrigin writes the asset's content, from the origin or from a cached file that has the digest which it lists.
func (t *transfer) readOrigin(ctx context.Context, w io.Writer) (artifact.Record, error) {
	var twin File
	d, err := t.origins.Open(ctx, origin.Want{
		Source: t.Sources().Get(t.name.Source()), Name: t.name, Open: t.open,
		Holds: func(original artifact.Digest) bool {
			twin = t.twin(original)
			return twin.Path != ""
		},
	})
	if err != nil {
		return artifact.Record{}, err
	}
	var r artifact.Record
	if d.Body == nil {
		r, err = t.readTwin(w, twin)
	} else {
		r, err = t.readAsset(w, d.Body)
	}
	if err == nil {
		r.Verified, err = d.Check(r.Original.Digest, artifact.Digest{})
	}
	if err != nil {
		return r, fmt.Errorf("download %s: %w", d.From, err)
	}
	r.FirstSeen, r.From, r.Private = time.Now().UTC(), d.From, d.Private
	return r, t.accept(r)
}

// twin returns a sound copy of the asset that was published with this digest. Its path is empty if there is none.
func (t *transfer) twin(original artifact.Digest) File {
	for _, f := range t.Cached() {
		if f.Original.Digest == original && f.Name.Asset() == t.name.Asset() && f.Name != t.name && f.Check() == nil {
			return f
		}
	}
	return File{}
}

func (t *transfer) readTwin(w io.Writer, twin File) (artifact.Record, error) {
	r := artifact.Record{Name: t.name, Content: twin.Content, Original: twin.Original}
	from, err := os.Open(twin.Path)
	if err != nil {
		return r, err
	}
	defer from.Close()
	t.how = " as it is unchanged from " + twin.Name.Tag()
	_, err = io.Copy(w, verify.Reader(from, twin.Content))
	return r, err
}

func (t *transfer) fromMirror(ctx context.Context) (File, error) {
	var held []artifact.Record
	for _, f := range t.Cached() {
		if f.Name != t.name { // that one is being replaced, or is damaged
			held = append(held, f.Record)
		}
	}
	// With a base at hand, waiting for the mirror's fill leads to a far smaller download.
	r, err := t.mirror.Resolve(ctx, t.name, len(deltabase.Rank(t.name, 0, held)) == 0)
	if errors.Is(err, remote.ErrStreaming) {
		if f, err := t.whileFilling(ctx); err == nil {
			return f, nil
		}
		// A cut stream has no status. Resolving gives the reason, or the record if the mirror has recovered.
		r, err = t.mirror.Resolve(ctx, t.name, false)
	}
	if err = cmp.Or(err, t.accept(r)); err != nil {
		return File{}, err
	}
	f, err := t.fromBase(ctx, r, deltabase.Rank(t.name, r.Content.Size, held))
	if err == nil {
		return f, nil
	} else if errors.Is(err, artifact.ErrCorrupt) {
		t.Noticef("Fetching the whole file, because %v", err)
	}
	for attempt := range 3 {
		if f, err = t.whole(ctx, r, attempt); !errors.Is(err, artifact.ErrCorrupt) && !errors.Is(err, httpget.ErrChanged) {
			return f, err
		}
	}
	return f, fmt.Errorf("the mirror sent wrong bytes for %s; its operator can run 'planton-mirror verify --repair': %w", t.name, err)
}

// fromBase builds the content from a cached file and a delta. It is absent if there is no such way.
func (t *transfer) fromBase(ctx context.Context, r artifact.Record, bases []artifact.Record) (File, error) {
	if len(bases) == 0 {
		return File{}, artifact.ErrAbsent
	}
	var data []byte
	var base artifact.Record
	if i := slices.IndexFunc(bases, func(b artifact.Record) bool { return b.Content == r.Content }); i >= 0 {
		base = bases[i]
	} else {
		var err error
		if data, base, err = t.mirror.Delta(ctx, r, bases, false); err != nil || data == nil {
			return File{}, cmp.Or(err, artifact.ErrAbsent)
		}
	}
	from, err := os.Open(t.path(base.Name))
	if err != nil {
		return File{}, err
	}
	defer from.Close()
	t.received, t.how = int64(len(data)), fmt.Sprintf(" as a delta from %s %s", base.Name.Asset(), base.Name.Tag())
	return t.Install(t.name, func(w io.Writer) (artifact.Record, error) {
		if data == nil {
			_, err := io.Copy(w, verify.Reader(from, r.Content))
			return r, err
		}
		return r, delta.ApplyFile(w, from, data, r.Content)
	})
}

// whileFilling downloads an asset as the mirror does, and then checks it against the record.
func (t *transfer) whileFilling(ctx context.Context) (f File, err error) {
	err = t.mirror.Try(ctx, source.DownloadPath(t.name), true, func(req httpget.Request) error {
		body, err := t.http.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		f, err = t.Install(t.name, func(w io.Writer) (artifact.Record, error) {
			got, err := t.readAsset(w, body)
			if err != nil {
				return got, err
			}
			r, err := t.mirror.Resolve(ctx, t.name, false)
			return r, cmp.Or(err, verify.Match(got.Content, r.Content), t.accept(r))
		})
		return err
	})
	return f, err
}

func (t *transfer) whole(ctx context.Context, r artifact.Record, attempt int) (f File, err error) {
	err = t.mirror.Try(ctx, remote.ContentPath(r, ""), false, func(req httpget.Request) error {
		body, err := t.open(ctx, remote.AskContent(req, attempt))
		if err != nil {
			return err
		}
		defer body.Close()
		if t.how = ""; body.Header.Get("Content-Encoding") == "zstd" {
			t.how = " as zstd"
		}
		f, err = t.Install(t.name, func(w io.Writer) (artifact.Record, error) {
			return r, t.read(body, func(in io.Reader) error { return remote.DecodeContent(w, in, body.Header, r.Content) })
		})
		return err
	})
	return f, err
}
