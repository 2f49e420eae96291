package api

import (
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// delta serves the smallest delta from the contents that the client holds, or 204 if there is none in time.
func (a *API) delta(r *request) error {
	record, err := a.byDigest(r)
	if err != nil {
		return err
	}
	bases, err := a.bases(r)
	if err != nil {
		return err
	}
	r.w.Header()["Cache-Control"] = noStore
	f := a.Derive.Delta(r.Context(), record, bases, r.patience(a.deltaPatience(record)), r.patient())
	if f == nil {
		r.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	defer f.Close()
	return a.sendFile(r, record, f)
}

// bases returns the records of those bases in the query that the caller may read: a delta tells much about its base.
func (a *API) bases(r *request) ([]artifact.Record, error) {
	named := r.echo.QueryParams()["base"]
	if len(named) > deltabase.Max {
		return nil, fault.Invalid("name at most %d bases", deltabase.Max)
	}
	var bases []artifact.Record
	for _, text := range named {
		digest, err := artifact.ParseDigest(text)
		if err != nil {
			return nil, invalid(err)
		}
		if base, err := a.Policy.ByDigest(r.caller, digest); err == nil {
			bases = append(bases, base)
		}
	}
	return bases, nil
}

// deltaPatience is about as long as the whole asset would take to send.
func (a *API) deltaPatience(record artifact.Record) time.Duration {
	seconds := float64(record.Original.Size) / float64(a.Config.LinkSpeed)
	whole := 500*time.Millisecond + time.Duration(seconds*float64(time.Second))
	return min(whole, 20*time.Second)
}
