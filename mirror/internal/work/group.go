// Package work runs what outlives a request: shared jobs and background queues.
package work

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Group owns goroutines, so that closing the server ends them all.
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	wg     sync.WaitGroup
	flight singleflight.Group
}

// ErrClosed is the result of work asked for during shutdown.
var ErrClosed = fault.Unavailable("the mirror is shutting down")

// NewGroup returns a running Group.
func NewGroup() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

func (g *Group) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.wg.Add(1)
	return true
}

// Go runs fn in the background. It reports false, and does not, once the group is closed.
func (g *Group) Go(fn func(context.Context)) bool {
	if !g.enter() {
		return false
	}
	go func() {
		defer g.wg.Done()
		fn(g.ctx)
	}()
	return true
}

// Every runs fn after each interval. An interval of zero means never.
func (g *Group) Every(interval time.Duration, fn func(context.Context)) {
	if interval <= 0 {
		return
	}
	g.Go(func(ctx context.Context) {
		for clock.Sleep(ctx, interval) == nil {
			fn(ctx)
		}
	})
}

// Share runs fn once for all who ask for key at the same time. It carries on
// when its callers leave.
func (g *Group) Share(ctx context.Context, key string, fn func(context.Context) error) error {
	done := g.flight.DoChan(key, func() (any, error) {
		if !g.enter() {
			return nil, ErrClosed
		}
		defer g.wg.Done()
		return nil, fn(g.ctx)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close cancels everything and waits for it to end.
func (g *Group) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.wg.Wait()
}
