package auth

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Limiter bounds what one caller can ask for.
type Limiter struct {
	limits  atomic.Pointer[limits]
	callers *lru.Cache[string, *allowance]
}

type limits struct{ perSecond, inFlight int }

type allowance struct {
	rate   atomic.Pointer[rate.Limiter]
	active atomic.Int64
}

// NewLimiter returns a Limiter. A limit of zero is none.
func NewLimiter(perSecond, inFlight int) *Limiter {
	callers, _ := lru.New[string, *allowance](1 << 16) // fails only for a size below one
	l := &Limiter{callers: callers}
	l.limits.Store(&limits{perSecond, inFlight})
	return l
}

// SetLimits costs next to nothing if they are the same. Requests in flight go on counting.
func (l *Limiter) SetLimits(perSecond, inFlight int) {
	if *l.limits.Load() != (limits{perSecond, inFlight}) {
		l.limits.Store(&limits{perSecond, inFlight})
	}
}

// Admit counts a request. Call done when it has been answered.
func (l *Limiter) Admit(caller string) (done func(), err error) {
	limit := l.limits.Load()
	a := l.allowanceOf(caller)
	if limit.perSecond > 0 && !a.rateOf(limit.perSecond).Allow() {
		const format = "more than %d requests a second from %s: slow down, or raise rate-limit"
		return nil, fault.New(fault.ErrThrottled, format, limit.perSecond, caller)
	}
	active := a.active.Add(1)
	if limit.inFlight > 0 && active > int64(limit.inFlight) {
		a.active.Add(-1)
		const format = "more than %d requests at once from %s: slow down, or raise max-in-flight"
		return nil, fault.New(fault.ErrThrottled, format, limit.inFlight, caller)
	}
	return func() { a.active.Add(-1) }, nil
}

// rateOf starts afresh when the limit has changed.
func (a *allowance) rateOf(perSecond int) *rate.Limiter {
	known := a.rate.Load()
	if known == nil || known.Burst() != perSecond {
		a.rate.CompareAndSwap(known, rate.NewLimiter(rate.Limit(perSecond), perSecond))
	}
	return a.rate.Load()
}

func (l *Limiter) allowanceOf(caller string) *allowance {
	if known, ok := l.callers.Peek(caller); ok {
		return known
	}
	fresh := &allowance{}
	if raced, ok, _ := l.callers.PeekOrAdd(caller, fresh); ok {
		return raced
	}
	return fresh
}
