package fetch

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Siblings calls fetch for each of n components, several at once, and waits for all. Those that must come from
// a mirror take turns, in this order. So each can be a delta from any before it, and every run of a job
// asks for the same deltas. fetch must pass on the context that it is given.
func Siblings(ctx context.Context, n int, fetch func(ctx context.Context, i int)) {
	var group errgroup.Group
	group.SetLimit(AtOnce)
	var earlier turn
	for i := range n {
		done := make(chan struct{})
		ctx := context.WithValue(ctx, turnKey{}, earlier)
		earlier = append(earlier, done)
		group.Go(func() error {
			defer close(done)
			fetch(ctx, i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// turn comes when all of its channels are closed.
type turn []<-chan struct{}

type turnKey struct{}

// awaitTurn has the mirror fetch a name meanwhile. It must come before the
// name's lock is taken, since another process may take its turns in another order.
func (f *Fetcher) awaitTurn(ctx context.Context, name artifact.Name) {
	earlier, _ := ctx.Value(turnKey{}).(turn)
	if len(earlier) == 0 || f.Uplink.Mirror == nil {
		return
	}
	if _, err := f.Uplink.Mirror.Resolve(ctx, name, false); err != nil {
		return // the download meets that too, and need not wait to
	}
	for _, done := range earlier {
		<-done // the earlier ones end with the same context
	}
}
