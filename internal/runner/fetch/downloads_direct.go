package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

func (t *transfer) addressFromOrigin(ctx context.Context) (cache.File, error) {
	f, pin := t.fetcher, t.pin
	if pin.URL.IsZero() {
		return cache.File{}, fault.Absent("%s is not in the cache, and can be fetched only by its URL", pin.Name)
	}
	request := download.Request{Address: pin.URL, Index: pin.Index}.For(pin.Name)
	if !pin.Digest.IsZero() {
		request.Index = download.Address{} // the pin says more
	}
	listed, err := f.listed(ctx, request)
	if err != nil {
		return cache.File{}, err
	}
	answer, err := f.Uplink.Downloader.Open(ctx, downloader.Question{Address: request.Address})
	if errors.Is(err, artifact.ErrAbsent) && pin.URL.Moves() {
		return cache.File{}, download.MovedOn(pin.URL, pin.Name)
	}
	if err != nil {
		return cache.File{}, err
	}
	defer answer.Body.Close()
	return t.install(func(w io.Writer) (artifact.Record, error) {
		r, err := readAnswer(w, answer, listed)
		t.stream.received += r.Content.Size
		if err == nil && r.Name != pin.Name {
			return r, download.MovedOn(pin.URL, pin.Name)
		}
		return r, err
	})
}

// listed returns the entry that a request's index has for its address, or zero.
func (f *Fetcher) listed(ctx context.Context, r download.Request) (helmrepo.Entry, error) {
	if r.Index.IsZero() || r.Address.IsOCI() || r.Address.IsIndex() {
		return helmrepo.Entry{}, nil
	}
	file, err := f.Download(ctx, download.Request{Address: r.Index})
	if errors.Is(err, artifact.ErrAbsent) {
		return helmrepo.Entry{}, nil
	}
	if err != nil {
		return helmrepo.Entry{}, fmt.Errorf("check %s against its index: %w", r.Address, err)
	}
	text, err := os.Open(file.Path)
	if err != nil {
		return helmrepo.Entry{}, err
	}
	defer text.Close()
	charts, err := helmrepo.Read(text, r.Index)
	if err != nil {
		return helmrepo.Entry{}, err
	}
	entry, _ := charts.At(r.Address)
	return entry, nil
}

// readAnswer writes an origin's answer, and returns its record.
func readAnswer(w io.Writer, answer *downloader.Answer, listed helmrepo.Entry) (artifact.Record, error) {
	if err := verify.DefaultLimits.CheckSize(answer.Size); err != nil {
		return artifact.Record{}, err
	}
	// Its name may depend on its bytes, but how they are checked does not.
	r, err := verify.Asset(answer.Name(artifact.Digest{}), io.TeeReader(answer.Body, w), w, verify.DefaultLimits)
	if err != nil {
		return r, fmt.Errorf("download %s: %w", answer.From, err)
	}
	r.Name = answer.Name(r.Content.Digest)
	r.From = answer.From.String()
	r.FirstSeen = time.Now().UTC()
	r.Verified = answer.From.Kind() == download.OCIChart || !listed.Digest.IsZero()
	return r, listed.Check(r.Content.Digest)
}

func (f *Fetcher) followAtOrigin(ctx context.Context, r download.Request) (cache.File, error) {
	// The name is known only at the end, so the download goes under one that stands for all the address's.
	pending := r.Address.NameOf(artifact.Digest{})
	unlock, err := f.Cache.Lock(ctx, pending)
	if err != nil {
		return cache.File{}, err
	}
	defer unlock()
	last, file, isHeld := f.lastAnswer(r.Address)
	question := downloader.Question{Address: r.Address, Known: last.Validators, Once: isHeld}
	answer, err := f.Uplink.Downloader.Open(ctx, question)
	if errors.Is(err, downloader.ErrUnchanged) {
		f.Cache.Touch(file)
		return file, nil
	}
	if err != nil {
		return cache.File{}, err
	}
	defer answer.Body.Close()
	scratch := partial{dir: f.Cache.IncomingDir(pending)}
	defer os.RemoveAll(scratch.dir)
	spool, err := scratch.temporary()
	if err != nil {
		return cache.File{}, cache.ExplainDisk(err)
	}
	defer spool.Close()
	listed, err := f.listed(ctx, r)
	if err != nil {
		return cache.File{}, err
	}
	record, err := readAnswer(spool, answer, listed)
	if err != nil {
		return cache.File{}, cache.ExplainDisk(err)
	}
	file, err = f.installCopy(ctx, record, spool.Name())
	if err != nil {
		return cache.File{}, err
	}
	f.noteFetched(record, record.Content.Size, "")
	f.refer(download.Reference{URL: r.Address, Name: record.Name, Validators: answer.Validators})
	return file, nil
}

func (f *Fetcher) installCopy(ctx context.Context, r artifact.Record, path string) (cache.File, error) {
	if err := f.checkImportedBlocks(r); err != nil {
		return cache.File{}, err
	}
	unlock, err := f.Cache.Lock(ctx, r.Name)
	if err != nil {
		return cache.File{}, err
	}
	defer unlock()
	defer os.RemoveAll(f.Cache.IncomingDir(r.Name))
	return f.Cache.Install(r.Name, func(w io.Writer) (artifact.Record, error) {
		_, err := verify.Sums{Blob: r.Content}.CopyFile(w, path)
		return r, err
	})
}
