// Package fetch brings assets into the cache, verified, from a mirror or straight from their origin.
package fetch

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/sources"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
)

// AtOnce is how many downloads a command runs side by side.
const AtOnce = 4

// Fetcher is safe for concurrent use. Set all its fields.
type Fetcher struct {
	Cache   *cache.Cache
	Uplink  *uplink.Uplink
	Sources *sources.Sources
	Report  report.Reporter
}

// Direct returns a Fetcher that goes round any mirror.
func (f *Fetcher) Direct() *Fetcher {
	direct := *f
	direct.Uplink = f.Uplink.Fresh()
	direct.Uplink.Mirror = nil
	return &direct
}

// Fetch returns the content of the first of names that exists, hashed just now.
func (f *Fetcher) Fetch(ctx context.Context, names ...artifact.Name) (cache.File, error) {
	for _, name := range names {
		if _, ok := f.Cache.Lookup(name); ok {
			return f.Named(ctx, name)
		}
	}
	file, firstErr := f.Named(ctx, names[0])
	if !errors.Is(firstErr, artifact.ErrAbsent) && !errors.Is(firstErr, fault.ErrOffline) {
		return file, firstErr
	}
	for _, name := range names[1:] {
		// Asking an offline mirror in earnest would put a name that probably never existed on its want-list.
		if errors.Is(firstErr, fault.ErrOffline) && !f.mirrorHolds(ctx, name) {
			continue
		}
		file, err := f.Named(ctx, name)
		// A rule that allows only the usual names says nothing against the absent one.
		if !errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, fault.ErrDenied) {
			return file, err
		}
	}
	return cache.File{}, firstErr
}

func (f *Fetcher) mirrorHolds(ctx context.Context, name artifact.Name) bool {
	_, err := f.Uplink.Mirror.Held(ctx, name, artifact.Digest{})
	return err == nil
}

// Named is Fetch for one name, with whatever content it has.
func (f *Fetcher) Named(ctx context.Context, name artifact.Name) (cache.File, error) {
	return f.Pinned(ctx, lockfile.Pin{Name: name})
}

// Pinned is Fetch for one name. The pin's digest may be zero.
func (f *Fetcher) Pinned(ctx context.Context, pin lockfile.Pin) (cache.File, error) {
	file, err := f.reuseOrDownload(ctx, pin)
	return file, ExplainBlockedPin(pin, err)
}

func (f *Fetcher) reuseOrDownload(ctx context.Context, pin lockfile.Pin) (cache.File, error) {
	held, isHeld := f.Cache.Lookup(pin.Name)
	held = held.Under(pin)
	if isHeld && pin.Allows(held.Content.Digest) {
		usable, err := f.usable(ctx, held, pin)
		if usable || err != nil {
			return held, err
		}
	}
	if err := f.checkImportedBlocks(pin.Record()); err != nil {
		return cache.File{}, err
	}
	f.awaitTurn(ctx, pin.Name)
	unlock, err := f.Cache.Lock(ctx, pin.Name)
	if err != nil {
		return cache.File{}, err
	}
	defer unlock()
	now, isHeldNow := f.Cache.Lookup(pin.Name)
	now = now.Under(pin)
	fetchedMeanwhile := isHeldNow && !now.Used.Equal(held.Used)
	if fetchedMeanwhile && pin.Allows(now.Content.Digest) && now.Check() == nil {
		return now, nil
	}

	t := &transfer{fetcher: f, pin: pin, stream: f.newStream(pin.Name.Asset(), f.Cache.IncomingDir(pin.Name))}
	file, err := t.run(remote.OneDownload(ctx, pin.Name))
	if err != nil {
		return cache.File{}, err
	}
	if isHeld && held.Content != file.Content {
		const format = "%s now has other bytes: %s in place of %s"
		f.Report.Noticef(format, pin.Name, file.Content.Digest, held.Content.Digest)
	}
	if !t.derived {
		f.noteFetched(file.Record, t.stream.received, t.how)
	}
	return file.Under(pin), nil
}

// usable hashes a cached file and, meanwhile, asks the mirror whether it is still allowed and current.
func (f *Fetcher) usable(ctx context.Context, held cache.File, pin lockfile.Pin) (bool, error) {
	checked := make(chan error, 1)
	go func() { checked <- held.Check() }()
	current, err := f.currentRecord(ctx, lockfile.Pin{Name: held.Name, Digest: held.Content.Digest})
	damage := <-checked
	switch {
	case errors.Is(err, fault.ErrBlocked):
		_ = f.Cache.Remove(held) // so that it stays refused when the mirror is out of reach
		return false, err
	case ctx.Err() != nil:
		return false, ctx.Err() // the mirror was not heard out
	case damage != nil:
		f.Report.Noticef("Fetching again, because %v", damage)
		return false, nil
	case err == nil && current.Content != held.Content && pin.Digest.IsZero():
		return false, nil // an operator approved other bytes
	}
	f.Cache.Touch(held)
	return true, nil
}

// Resolve returns a name's record. Without a mirror that takes a download.
func (f *Fetcher) Resolve(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	if f.Uplink.Mirror != nil {
		return f.Uplink.Mirror.Resolve(ctx, name, false)
	}
	file, err := f.Named(ctx, name)
	return file.Record, err
}
