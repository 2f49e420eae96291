package activity

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Anyone can cause a refusal, so those that get an entry of their own are rationed: for each caller, so that
// one cannot hide the rest, and for all together, so that many cannot fill the store.
const (
	callerBurst, callerPause = 100, time.Minute
	allBurst, allPause       = 1000, 6 * time.Second
	// rationedCallers is how many callers' rations are remembered.
	rationedCallers = 4096
	// maxCounted is how many callers one batch names whose refusals are only counted.
	maxCounted = 4
)

// caller is who was refused.
type caller struct{ actor, address string }

// refusals rations entries. The zero value is ready for use, under the Log's lock.
type refusals struct {
	all     *rate.Limiter
	callers *lru.Cache[caller, *rate.Limiter]
	// counted are the callers that the batch in hand names in a count.
	counted map[caller]bool
}

// admit returns e if it is within the rations, and otherwise the entry that counts it.
func (r *refusals) admit(e wire.Entry, now time.Time) wire.Entry {
	if r.all == nil {
		r.all = rate.NewLimiter(rate.Every(allPause), allBurst)
		r.callers, _ = lru.New[caller, *rate.Limiter](rationedCallers) // it fails only for a size below one
		r.counted = map[caller]bool{}
	}
	who := caller{e.Actor, e.Address}
	if r.rationOf(who).AllowN(now, 1) && r.all.AllowN(now, 1) {
		return e
	}
	count := wire.Entry{Actor: "others", Action: e.Action, Detail: "too many to list one by one"}
	if r.counted[who] || len(r.counted) < maxCounted {
		r.counted[who] = true
		count.Actor = who.actor
		count.Address = who.address
	}
	return count
}

func (r *refusals) rationOf(who caller) *rate.Limiter {
	ration, known := r.callers.Get(who)
	if !known {
		ration = rate.NewLimiter(rate.Every(callerPause), callerBurst)
		r.callers.Add(who, ration)
	}
	return ration
}

// startBatch lets the next batch name other callers.
func (r *refusals) startBatch() { clear(r.counted) }
