package fetch

import "golang.org/x/sync/errgroup"

// Siblings calls fetch for each of n components, and waits for all. From a mirror the first
// comes alone, so that the rest can be deltas from it. It is always the same one, so that every
// run of a job asks for the same deltas.
func (f *Fetcher) Siblings(n int, fetch func(i int)) {
	first := 0
	if n > 0 && f.Uplink.Mirror != nil {
		fetch(0)
		first = 1
	}
	var group errgroup.Group
	group.SetLimit(AtOnce)
	for i := first; i < n; i++ {
		group.Go(func() error {
			fetch(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
