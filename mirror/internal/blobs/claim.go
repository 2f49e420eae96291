package blobs

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const claimPrefix = "claims/"

const (
	// ClaimLife is how long a collector may act on its claim.
	ClaimLife = 24 * time.Hour
	// abandonedAfter is when others may remove a claim, such as one that a crash left.
	abandonedAfter = 2 * ClaimLife
)

type claim struct {
	Keys []string `json:"keys"`
}

// Claim announces that one run may delete the objects with these keys at any moment, and returns the claim's id.
// A mark is shared by all collectors, but a claim is the run's own, so no other can take it back.
func (b *Blobs) Claim(ctx context.Context, keys []string) (id string, err error) {
	id = store.TimedKey(claimPrefix, b.Clock.Now())
	err = store.PutJSON(ctx, b.Store, id, claim{Keys: keys})
	return id, err
}

// Release ends a claim. No delete that was sent under it may still be on its way.
func (b *Blobs) Release(ctx context.Context, id string) error { return b.Store.Delete(ctx, id) }

// Claims are the objects that some collector may be deleting.
type Claims struct {
	keys map[string]bool
	// unreadable is set by a damaged claim, which may name any object.
	unreadable bool
}

// Has reports whether the object with this key may be claimed.
func (c Claims) Has(key string) bool { return c.unreadable || c.keys[key] }

func (b *Blobs) abandoned(claim store.Object) bool {
	return b.Clock.Since(claim.Modified) >= abandonedAfter
}

// Claimed reads the claims on which a run may still act.
func (b *Blobs) Claimed(ctx context.Context) (Claims, error) {
	claims := Claims{keys: map[string]bool{}}
	for stored, err := range b.Store.List(ctx, claimPrefix, "") {
		if err != nil {
			return Claims{}, err
		}
		if b.abandoned(stored) {
			continue
		}
		c, err := store.GetJSON[claim](ctx, b.Store, stored.Key)
		switch {
		case errors.Is(err, artifact.ErrAbsent): // released since the listing
		case errors.Is(err, artifact.ErrCorrupt):
			claims.unreadable = true
		case err != nil:
			return Claims{}, err
		}
		for _, key := range c.Keys {
			claims.keys[key] = true
		}
	}
	return claims, nil
}

// ReleaseAbandoned removes the claims that no run can act on any more.
func (b *Blobs) ReleaseAbandoned(ctx context.Context) error {
	for c, err := range b.Store.List(ctx, claimPrefix, "") {
		if err != nil {
			return err
		}
		if !b.abandoned(c) {
			continue
		}
		if err := b.Release(ctx, c.Key); err != nil {
			return err
		}
	}
	return nil
}
