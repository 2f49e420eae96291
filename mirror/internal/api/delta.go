package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
)

// delta serves the smallest delta from what the client holds, or 204 if there is none in time.
func (a *API) delta(r *request) error {
	target, err := a.itemAt(r)
	if err != nil {
		return err
	}
	newest, err := r.deltaVersion()
	if err != nil {
		return err
	}
	bases, err := a.bases(r)
	if err != nil {
		return err
	}
	r.w.Header()["Cache-Control"] = noStore
	f := a.Derive.Delta(r.Context(), derive.Request{
		Target:  target,
		Bases:   bases,
		Newest:  newest,
		Wait:    r.patience(a.deltaPatience(target, newest)),
		Trusted: r.patient(),
	})
	if f == nil {
		r.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	defer f.Close()
	return a.sendFile(r, target, f)
}

// deltaVersion returns the last version that both the client and the mirror know.
func (r *request) deltaVersion() (delta.Version, error) {
	newest, err := strconv.Atoi(cmp.Or(r.query("version"), "1"))
	if err != nil || newest < 1 {
		return 0, fault.Invalid("version must be the last version of the delta format that you read: 1 or more")
	}
	return delta.Version(min(newest, int(delta.V2))), nil
}

// bases returns those in the query that the caller may read: a delta tells much about its base.
func (a *API) bases(r *request) ([]wire.Item, error) {
	named := r.echo.QueryParams()["base"]
	if len(named) > deltabase.Max {
		return nil, fault.Invalid("name at most %d bases", deltabase.Max)
	}
	var bases []wire.Item
	for _, text := range named {
		place, err := wire.ParsePlace(text)
		if err != nil {
			return nil, invalid(err)
		}
		if base, err := a.baseAt(r, place); err == nil {
			bases = append(bases, base)
		}
	}
	return bases, nil
}

// baseAt fetches nothing: a base that the store has lost is not worth a download.
func (a *API) baseAt(r *request, place wire.Place) (wire.Item, error) {
	record, err := a.Policy.ByDigest(r.caller, place.Content)
	if err != nil {
		return wire.Item{}, err
	}
	if place.File.IsZero() {
		return wire.Item{Record: record}, nil
	}
	files, err := a.Trees.Of(r.Context(), record)
	if err != nil {
		return wire.Item{}, err
	}
	return a.fileIn(r, record, files, place.File)
}

// fleetFactor is how much longer the first to want a delta may wait for it, since it then serves all who follow.
// Clients that read only version 1 give up sooner.
const fleetFactor = 4

// deltaPatience goes by how long the whole item would take to send.
func (a *API) deltaPatience(item wire.Item, newest delta.Version) time.Duration {
	seconds := float64(item.WholeSize()) / float64(a.Config.Now().LinkSpeed)
	patience := 500*time.Millisecond + time.Duration(seconds*float64(time.Second))
	if newest > delta.V1 {
		patience *= fleetFactor
	}
	return min(patience, 20*time.Second)
}
