package fetch

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

// Download returns what an address gives now, verified. When nobody can say, it returns the last that it gave.
// A newer index takes an older one out of the cache, so open the file at once.
func (f *Fetcher) Download(ctx context.Context, r download.Request) (cache.File, error) {
	if name, isFixed := r.Address.FixedName(); isFixed {
		return f.PinnedDownload(ctx, lockfile.Pin{Name: name, URL: r.Address, Index: r.Index})
	}
	viaMirror := func() (cache.File, error) { return f.followAtMirror(ctx, r) }
	viaOrigin := func() (cache.File, error) { return f.followAtOrigin(ctx, r) }
	file, err := uplink.Route(f.Uplink, viaMirror, viaOrigin)
	if !errors.Is(err, artifact.ErrUnavailable) || ctx.Err() != nil {
		return file, err
	}
	_, last, ok := f.lastAnswer(r.Address)
	if !ok {
		return cache.File{}, err
	}
	f.noteStale(r.Address, err.Error())
	f.Cache.Touch(last)
	return last, nil
}

// PinnedDownload is Pinned for a download: from the cache, else from the mirror by its name, else by its URL.
func (f *Fetcher) PinnedDownload(ctx context.Context, pin lockfile.Pin) (cache.File, error) {
	file, err := f.Pinned(ctx, pin)
	if err != nil {
		return cache.File{}, err
	}
	if err := checkNamed(file); err != nil {
		f.Cache.Drop(file)
		return cache.File{}, err
	}
	return file, nil
}

// checkNamed fails unless a file whose name is made of a digest has that digest.
func checkNamed(file cache.File) error {
	want := download.DigestOf(file.Name)
	got := file.Content.Digest
	if kind, _ := download.KindOfSource(file.Name.Source()); kind == download.OCIChart {
		chart, err := ocichart.Open(file.Path)
		if err != nil {
			return err
		}
		got = chart.Digest()
	}
	if !want.IsZero() && got != want {
		return fault.Corrupt("%s has the digest %s, which is not the one in its name", file.Name, got)
	}
	return nil
}

func (f *Fetcher) noteStale(address download.Address, why string) {
	f.Report.Noticef("Using an earlier copy of %s, which may be out of date: %s", address, why)
}

// lastAnswer returns what an address last gave, if the cache has that, sound and allowed.
func (f *Fetcher) lastAnswer(address download.Address) (download.Reference, cache.File, bool) {
	last, ok := f.Cache.Reference(address)
	if !ok {
		return download.Reference{}, cache.File{}, false
	}
	file, ok := f.Cache.Lookup(last.Name)
	if !ok || file.Prove() != nil || f.checkImportedBlocks(file.Record) != nil {
		return download.Reference{}, cache.File{}, false
	}
	return last, file, true
}

func (f *Fetcher) refer(now download.Reference) {
	last, _ := f.Cache.Reference(now.URL)
	if last.Name == now.Name && last.Validators == now.Validators {
		return
	}
	now.Time = f.Cache.Clock.Now().UTC()
	_ = f.Cache.Refer(now) // the home may be read-only, and the note only saves a download
}

func (f *Fetcher) followAtMirror(ctx context.Context, r download.Request) (cache.File, error) {
	answer, err := f.Uplink.Mirror.Download(ctx, r)
	if errors.Is(err, fault.ErrBlocked) {
		f.Cache.Forget(r.Address) // so that it stays refused when the mirror is out of reach
	}
	if err != nil {
		return cache.File{}, err
	}
	file, err := f.PinnedDownload(ctx, lockfile.Pin{Name: answer.Record.Name, URL: r.Address, Index: r.Index})
	if err != nil {
		return cache.File{}, err
	}
	if answer.Stale != "" {
		f.noteStale(r.Address, answer.Stale)
	}
	f.refer(download.Reference{URL: r.Address, Name: file.Name})
	return file, nil
}

func (t *transfer) addressFromMirror(ctx context.Context) (cache.File, error) {
	request := download.Request{Address: t.pin.URL, Index: t.pin.Index}
	r, err := t.fetcher.Uplink.Mirror.ResolveDownload(ctx, t.pin.Name, request)
	if err != nil {
		return cache.File{}, err
	}
	if err := t.fetcher.accept(t.pin, r); err != nil {
		return cache.File{}, err
	}
	return t.pull(ctx, r, nil)
}
