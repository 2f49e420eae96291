package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// storePatience is how long a sync that is under way waits for its store.
const storePatience = 5 * time.Minute

// mayBeTheStore reports whether an error is an outage that is not known to be anything else's.
func mayBeTheStore(err error) bool {
	isOthers := errors.Is(err, fault.ErrOrigin) || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrFull)
	return errors.Is(err, artifact.ErrUnavailable) && !isOthers
}

// awaitStore returns once the store answers. If that takes too long, it stops the job:
// to go on would only report one cause thousands of times.
func (r *run) awaitStore(ctx context.Context) error {
	began := r.upkeep.Clock.Now()
	for {
		err := store.CheckFormat(ctx, r.upkeep.Blobs.Store)
		if !errors.Is(err, artifact.ErrUnavailable) {
			return err
		}
		if r.upkeep.Clock.Since(began) > storePatience {
			r.stop(fault.Unavailable("the store has been away for %s; what was fetched stands: %w", storePatience, err))
		}
		if err := clock.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}
