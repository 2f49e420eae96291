package upkeep

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// parentPatience is below the time for which a client waits for a listing.
const parentPatience = 15 * time.Second

// FollowParent learns of the bytes that a parent's operator has approved, or
// says why it cannot. Downloads that take longer go on by themselves.
func (u *Upkeep) FollowParent(ctx context.Context) wire.ParentState {
	ctx, cancel := context.WithTimeout(ctx, parentPatience)
	defer cancel()
	err := u.Ingest.FollowParent(ctx)
	if err == nil {
		return ""
	}
	if errors.Is(err, supply.ErrOldParent) {
		return wire.ParentTooOld
	}
	if !errors.Is(err, context.Canceled) {
		u.warnOfParent(err)
	}
	return wire.ParentFailed
}

// KeepFollowingParent does so at each sync-interval until ctx ends. It has no caller to tell of an old parent.
func (u *Upkeep) KeepFollowingParent(ctx context.Context) {
	for {
		interval := u.Config.Now().SyncInterval.Value()
		if clock.Sleep(ctx, cmp.Or(interval, time.Minute)) != nil { // a reload may set one
			return
		}
		if interval > 0 && u.FollowParent(ctx) == wire.ParentTooOld {
			u.warnOfParent(supply.ErrOldParent)
		}
	}
}

func (u *Upkeep) warnOfParent(err error) {
	u.Log.Warn("cannot learn what the parent has approved", "error", err)
}
