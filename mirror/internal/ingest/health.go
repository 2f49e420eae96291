package ingest

import (
	"errors"
	"fmt"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// OriginHealth is how the last fill went.
type OriginHealth struct {
	Time time.Time
	// Err is nil if the origin gave a usable answer, which a 404 is.
	Err error
}

// Health returns how the last fill went. Its time is zero if there has been none.
func (in *Ingest) Health() OriginHealth { return *in.health.Load() }

// FromOrigin marks an outage as the origin's, so that a client does not take it for the mirror's own and try another.
func FromOrigin(err error) error {
	if errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) {
		return fault.New(fault.ErrOrigin, "%w", err)
	}
	return err
}

// noteOutcome counts a download's result, and words its error for clients.
func (in *Ingest) noteOutcome(name fmt.Stringer, err error) error {
	if err == nil || errors.Is(err, artifact.ErrAbsent) {
		in.health.Store(&OriginHealth{Time: time.Now()})
		return err
	}
	if errors.Is(err, filecache.ErrDisk) { // not the origin's fault, so another replica may do better
		in.log.Error("no room for an asset", "name", name, "error", err)
		return fmt.Errorf("the mirror cannot fetch %s: %w", name, err)
	}
	err = fmt.Errorf("the mirror cannot fetch %s: %w", name, FromOrigin(err))
	_, body := wire.NewError(err)
	in.metrics.OriginErrors.WithLabelValues(body.Code).Inc()
	in.health.Store(&OriginHealth{Time: time.Now(), Err: err})
	in.log.Warn("fill failed", "error", err)
	return err
}
