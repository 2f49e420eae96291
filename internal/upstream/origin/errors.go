package origin

import (
	"errors"
	"net/http"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// errFinal marks an answer after which no other place is asked.
var errFinal = errors.New("final")

type finalError struct{ error }

func (e finalError) Unwrap() []error { return []error{e.error, errFinal} }

// mayBeElsewhere reports whether err is an absence that leaves other places worth asking.
func mayBeElsewhere(err error) bool {
	return errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, errFinal)
}

// outageOr returns the first outage that a search met, if it met one: what was not found may have been there.
func outageOr(outage, err error) error {
	if outage != nil {
		return outage
	}
	return err
}

func noAsset(name artifact.Name) error {
	return fault.Absent("release %s of %s has no asset %s", name.Tag(), name.Source(), name.Asset())
}

// isDenied reports a 401 or 403 that is not a rate limit.
func isDenied(err error) bool {
	status, ok := errors.AsType[*httpget.StatusError](err)
	if !ok || status.Throttled {
		return false
	}
	return status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden
}
