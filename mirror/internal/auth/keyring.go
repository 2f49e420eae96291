package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	keyPrefix = "ticket-keys/"
	keySize   = 32
	// reloadPause is the least time between the readings that bad tickets can cause.
	reloadPause = 250 * time.Millisecond
)

// keyring is the secrets that sign tickets. They are in the store, so that replicas share them.
// Two replicas may each make the first, so every one that is there counts.
type keyring struct {
	store store.Store
	group *work.Group

	mu     sync.Mutex
	keys   []ticketKey
	loaded time.Time // when the last reading began
}

type ticketKey struct {
	Format int    `json:"format"`
	Secret []byte `json:"secret"`
}

func (k ticketKey) sign(text []byte) []byte {
	mac := hmac.New(sha256.New, k.Secret)
	mac.Write(text)
	return mac.Sum(nil)
}

func (r *keyring) current() (keys []ticketKey, loaded time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys, r.loaded
}

func (r *keyring) sign(ctx context.Context, text []byte) ([]byte, error) {
	for {
		if keys, _ := r.current(); len(keys) > 0 {
			return keys[0].sign(text), nil
		}
		if err := r.group.Share(ctx, "first ticket key", r.loadOrMake); err != nil {
			return nil, err
		}
	}
}

func (r *keyring) loadOrMake(ctx context.Context) error {
	if err := r.reload(ctx); err != nil {
		return err
	}
	if keys, _ := r.current(); len(keys) > 0 {
		return nil
	}
	key := ticketKey{Format: 1, Secret: make([]byte, keySize)}
	_, _ = rand.Read(key.Secret) // it never fails
	if err := store.PutJSON(ctx, r.store, store.TimedKey(keyPrefix, time.Now())+".json", key); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys = append(slices.Clip(r.keys), key)
	return nil
}

// verify reads the store before it says no, since another replica may have just made a key.
func (r *keyring) verify(ctx context.Context, text, signature []byte) (bool, error) {
	signed := func(k ticketKey) bool { return hmac.Equal(k.sign(text), signature) }
	if keys, _ := r.current(); slices.ContainsFunc(keys, signed) {
		return true, nil
	}
	if err := r.reload(ctx); err != nil {
		return false, err
	}
	keys, _ := r.current()
	return slices.ContainsFunc(keys, signed), nil
}

// reload returns after a reading that began after the call.
func (r *keyring) reload(ctx context.Context) error {
	asked := time.Now()
	for {
		if _, loaded := r.current(); !loaded.Before(asked) {
			return nil
		}
		if err := r.group.Share(ctx, "ticket keys", r.loadAfterPause); err != nil {
			return err
		}
	}
}

func (r *keyring) loadAfterPause(ctx context.Context) error {
	_, last := r.current()
	if err := clock.Sleep(ctx, time.Until(last.Add(reloadPause))); err != nil {
		return err
	}
	began := time.Now()
	names, err := store.Keys(ctx, r.store, keyPrefix, "")
	if err != nil {
		return err
	}
	keys, err := store.GetAll[ticketKey](ctx, r.store, names)
	if err != nil {
		return fault.Unavailable("load the keys that sign URLs, which may also be deleted: %w", err)
	}
	// With a secret that is cut short, anyone could sign.
	keys = slices.DeleteFunc(keys, func(k ticketKey) bool { return k.Format != 1 || len(k.Secret) != keySize })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys = keys
	r.loaded = began
	return nil
}
