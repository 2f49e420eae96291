package downloads

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// Resolver turns what programs ask for into entries of a lock. What the lock before has stays, and costs no request.
// It is safe for concurrent use.
type Resolver struct {
	Fetcher *fetch.Fetcher
	Before  *lockfile.Lock
	// Update asks again for every URL, and takes whatever bytes it has now.
	Update bool
	// Frozen takes nothing that Before lacks: the error is then [ErrNotPinned].
	Frozen bool

	indexes memo.Once[download.Address, *helmrepo.Index]
	current memo.Once[download.Address, lockfile.Pin]
	// renewed has the pin of each URL that has been asked for.
	renewed sync.Map
}

// ErrNotPinned is the error of a frozen [Resolver].
var ErrNotPinned = errors.New("is not locked")

// Asker is the resource that a download is for.
type Asker struct {
	Resource Resource
	// Upgrade moves its charts to the newest that it allows, and its moving URLs to what they give now.
	Upgrade bool
}

// pin returns what a URL is to be pinned to, and whether that is new.
func (r *Resolver) pin(
	ctx context.Context, asker Asker, request download.Request,
) (_ lockfile.Pin, isNew bool, _ error) {
	old, isLocked := r.Before.Download(request.Address)
	renews := r.Update || asker.Upgrade && request.Address.Kind() == download.Moving
	if isLocked && !renews {
		return old.Pin(), false, nil
	}
	if r.Frozen {
		return lockfile.Pin{}, false, fmt.Errorf("%s %w", request.Address, ErrNotPinned)
	}
	pin, err := r.current.Get(request.Address, func() (lockfile.Pin, error) { return r.fetchPin(ctx, request) })
	return pin, true, err
}

func (r *Resolver) fetchPin(ctx context.Context, request download.Request) (lockfile.Pin, error) {
	if r.Update {
		r.forget(request.Address)
	}
	file, err := r.Fetcher.Download(ctx, request)
	if err != nil {
		return lockfile.Pin{}, err
	}
	// Only the SHA-256 says which bytes these are.
	if err := file.Prove(); err != nil {
		return lockfile.Pin{}, err
	}
	pin := lockfile.Pin{Name: file.Name, Digest: file.Content.Digest}
	pin.Size, pin.Blake3, err = verify.Blake3File(file.Path)
	if err != nil {
		return lockfile.Pin{}, err
	}
	r.renewed.Store(request.Address, pin)
	return pin, nil
}

// forget has the origin asked again for a URL with a version. A mirror says itself when it has other bytes.
func (r *Resolver) forget(address download.Address) {
	name, _ := address.FixedName()
	file, isCached := r.Fetcher.Cache.Lookup(name)
	if isCached && r.Fetcher.Uplink.Mirror == nil && !r.Fetcher.Cache.Imported(name.Source()) {
		r.Fetcher.Cache.Drop(file)
	}
}

// File returns the entry of a plain download.
func (r *Resolver) File(ctx context.Context, asker Asker, address download.Address) (lockfile.Entry, error) {
	pin, _, err := r.pin(ctx, asker, download.Request{Address: address})
	if err != nil {
		return lockfile.Entry{}, err
	}
	return withPin(lockfile.Entry{Name: path.Base(address.Path()), URL: address}, pin), nil
}

// Get returns an entry's bytes.
func (r *Resolver) Get(ctx context.Context, e lockfile.Entry) (cache.File, error) {
	return r.Fetcher.PinnedDownload(ctx, e.Pin())
}

// Renewed returns an entry with the bytes that its URL has been found to have, if it has been asked for.
// A lock has one digest for a URL, however many resources use it.
func (r *Resolver) Renewed(e lockfile.Entry) lockfile.Entry {
	if pin, ok := r.renewed.Load(e.URL); ok {
		return withPin(e, pin.(lockfile.Pin))
	}
	return e
}

func withPin(e lockfile.Entry, pin lockfile.Pin) lockfile.Entry {
	e.Source = pin.Name.Source()
	e.Tag = pin.Name.Tag()
	e.Files = []lockfile.File{pin.File(lockfile.AnyPlatform)}
	return e
}
