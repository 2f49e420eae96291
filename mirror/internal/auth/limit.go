package auth

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Limiter bounds what one caller can ask for.
type Limiter struct {
	perSecond, inFlight int
	callers             *lru.Cache[string, *allowance]
}

type allowance struct {
	rate   *rate.Limiter
	active atomic.Int64
}

// NewLimiter returns a Limiter. A limit of zero is none.
func NewLimiter(perSecond, inFlight int) *Limiter {
	callers, _ := lru.New[string, *allowance](1 << 16) // fails only for a size below one
	return &Limiter{perSecond: perSecond, inFlight: inFlight, callers: callers}
}

// Admit counts a request. Call done when it has been answered.
func (l *Limiter) Admit(caller string) (done func(), err error) {
	a := l.allowanceOf(caller)
	if l.perSecond > 0 && !a.rate.Allow() {
		const format = "more than %d requests a second from %s: slow down, or raise rate-limit"
		return nil, fault.New(fault.ErrThrottled, format, l.perSecond, caller)
	}
	active := a.active.Add(1)
	if l.inFlight > 0 && active > int64(l.inFlight) {
		a.active.Add(-1)
		const format = "more than %d requests at once from %s: slow down, or raise max-in-flight"
		return nil, fault.New(fault.ErrThrottled, format, l.inFlight, caller)
	}
	return func() { a.active.Add(-1) }, nil
}

func (l *Limiter) allowanceOf(caller string) *allowance {
	if known, ok := l.callers.Peek(caller); ok {
		return known
	}
	fresh := &allowance{rate: rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond)}
	if raced, ok, _ := l.callers.PeekOrAdd(caller, fresh); ok {
		return raced
	}
	return fresh
}
