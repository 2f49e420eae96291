package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
)

// A download counts when its first bytes are sent: as a miss if its client has waited for an origin, and else as a hit.
// The wait is often in an earlier request. planton repeats what it was told then; for others, this replica remembers.

func (r *request) download(name artifact.Name) metrics.Download {
	return metrics.Download{Caller: r.caller.Name, Address: r.address, Name: name}
}

// markWait notes in the answer that the request has waited for an origin.
func (r *request) markWait() { r.w.Header().Set(wire.HeaderCount, wire.CountMiss) }

func (r *request) hasWaited() bool { return r.w.Header().Get(wire.HeaderCount) == wire.CountMiss }

// markIfFetched calls markWait if a name has come from an origin since began.
func (a *API) markIfFetched(r *request, name artifact.Name, began time.Time) {
	if a.Ingest.FetchedSince(name, began) {
		r.markWait()
	}
}

// rememberWait is for a request that sends no bytes, and may be followed by one that does.
func (a *API) rememberWait(r *request, name artifact.Name) {
	if r.hasWaited() && r.Method == http.MethodGet {
		a.Metrics.Waited(r.download(name))
	}
}

// count is called for an answer that brings the start of an item, or a redirect to that.
func (a *API) count(r *request, item wire.Item) {
	missed := a.Metrics.TakeWait(r.download(item.Record.Name))
	switch r.Header.Get(wire.HeaderCount) {
	case wire.CountNone, wire.CountUpkeep:
		return
	case wire.CountMiss:
		missed = true
	case wire.CountHit:
		missed = false
	default:
		if item.IsFile() || r.followsWrongBytes() {
			return
		}
	}
	if missed || r.hasWaited() {
		a.Metrics.Misses.Add(1)
	} else {
		a.Metrics.Hits.Add(1)
	}
}

// followsWrongBytes recognises a second try at a digest.
func (r *request) followsWrongBytes() bool {
	return r.param("digest") != "" && r.Header.Get("Cache-Control") == "no-cache"
}

// asksForStart is false for a resumed download, for the later parts of a split one, and for a probe of one byte.
func (r *request) asksForStart() bool {
	ranges := r.Header.Get("Range")
	return ranges == "" || (strings.HasPrefix(ranges, "bytes=0-") && ranges != "bytes=0-0")
}

// isUse reports whether a request shows what the fleet uses, which is then worth making ready.
func (r *request) isUse() bool {
	return r.Header.Get(wire.HeaderCount) != wire.CountUpkeep && !r.patient()
}

func (a *API) noteUse(r *request, record artifact.Record) {
	if r.isUse() {
		a.Derive.Used(record)
	}
}
