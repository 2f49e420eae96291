// Package clock tells the time in a way that a test can set, and sleeps in a way that a context can end.
package clock

import (
	"sync/atomic"
	"time"
)

// Clock tells the time. A nil *Clock is the system's, and so is a new one until it is advanced.
// Whatever acts on an age of more than a moment reads a Clock, so that a test can reach that age.
type Clock struct{ ahead atomic.Int64 }

// Now returns the current time.
func (c *Clock) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	return time.Now().Add(time.Duration(c.ahead.Load()))
}

// Since returns the time that has passed since t.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Advance puts the clock forward. Files and objects keep the times that the system
// gave them, so all that was written before is then older by d.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }
