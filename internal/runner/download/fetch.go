package download

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// Fetch returns the content of the first of names that exists, hashed just now.
// want, unless zero, is the only content that will do.
func (d *Downloader) Fetch(ctx context.Context, want artifact.Digest, names ...artifact.Name) (File, error) {
	for _, name := range names {
		if _, ok := d.Lookup(name); ok {
			return d.fetch(ctx, name, want)
		}
	}
	f, firstErr := d.fetch(ctx, names[0], want)
	err := firstErr
	for _, name := range names[1:] {
		if errors.Is(err, fault.ErrOffline) {
			// Asking in earnest would put a name that probably never existed on the want-list.
			if _, err := d.mirror.Held(ctx, name, artifact.Digest{}); err != nil {
				continue
			}
		} else if !errors.Is(err, artifact.ErrAbsent) {
			break
		}
		// A rule that allows only the usual names says nothing against the absent one.
		if f, err = d.fetch(ctx, name, want); errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrDenied) {
			err = firstErr
		}
	}
	return f, err
}

func (d *Downloader) fetch(ctx context.Context, name artifact.Name, want artifact.Digest) (File, error) {
	f, err := d.reuseOrDownload(ctx, name, want)
	if want.IsZero() {
		return f, err
	}
	return f, ExplainBlockedPin(name, err)
}

func (d *Downloader) reuseOrDownload(ctx context.Context, name artifact.Name, want artifact.Digest) (File, error) {
	held, ok := d.Lookup(name)
	if ok && (want.IsZero() || want == held.Content.Digest) {
		if usable, err := d.usable(ctx, held, !want.IsZero()); usable || err != nil {
			return held, err
		}
	}
	if err := d.blockedHere(artifact.Record{Name: name, Content: artifact.Blob{Digest: want}}); err != nil {
		return File{}, err
	}
	unlock, err := filelock.Lock(ctx, d.scratch("locks", name, ".lock"), nil)
	if err != nil {
		return File{}, fmt.Errorf("lock the cache: %w", diskError(err))
	}
	defer unlock()
	if now, ok := d.Lookup(name); ok && !now.Used.Equal(held.Used) && (want.IsZero() || want == now.Content.Digest) && now.Check() == nil {
		return now, nil // another process fetched it meanwhile
	}

	t := &transfer{Downloader: d, name: name, want: want, partial: partial{dir: d.scratch("incoming", name, "")}}
	t.partial.clearTemporary()
	var f File
	if d.mirror != nil {
		f, err = t.fromMirror(ctx)
		if err == nil {
			d.run.setSilentUntil(time.Time{}) // it answers after all
		}
	}
	if d.mirror == nil || d.goesRound(err) {
		f, err = t.fromOrigin(ctx)
	}
	if err == nil || fault.Known(err) && !errors.Is(err, artifact.ErrUnavailable) {
		os.RemoveAll(t.partial.dir) // only an interrupted download is worth resuming
	}
	if err != nil {
		return File{}, err
	}
	if ok && held.Content != f.Content {
		d.Noticef("%s now has other bytes: %s in place of %s", name, f.Content.Digest, held.Content.Digest)
	}
	d.Noticef("Fetched %s %s: %s", name.Asset(), name.Tag(), t.summary(f.Record))
	return f, nil
}

// usable hashes a cached file and, meanwhile, asks the mirror whether it still stands.
func (d *Downloader) usable(ctx context.Context, f File, pinned bool) (bool, error) {
	damage := make(chan error, 1)
	go func() { damage <- f.Check() }()
	current, err := d.current(ctx, f.Name, f.Content.Digest)
	damaged := <-damage
	switch {
	case errors.Is(err, fault.ErrBlocked):
		os.Remove(f.Path + receiptSuffix) // so that it stays refused when the mirror is out of reach
		os.Remove(f.Path)
		return false, err
	case ctx.Err() != nil:
		return false, ctx.Err() // the mirror was not heard out
	case damaged != nil:
		d.Noticef("Fetching again, because %v", damaged)
		return false, nil
	case err == nil && current.Content != f.Content && !pinned:
		return false, nil // an operator approved other bytes
	}
	f.touch()
	return true, nil
}

// Resolve returns a name's record. Without a mirror that takes a download.
func (d *Downloader) Resolve(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	if d.mirror != nil {
		return d.mirror.Resolve(ctx, name, false)
	}
	f, err := d.Fetch(ctx, artifact.Digest{}, name)
	return f.Record, err
}
