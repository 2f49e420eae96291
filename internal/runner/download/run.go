package download

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	// quickly is how long planton waits for an answer that it can do without.
	quickly = time.Second
	// silentFor is how long a run does without a mirror that has let a question time out.
	silentFor = time.Minute
)

// run is what a Downloader remembers for one command, or for one call of the public client.
type run struct {
	sources func() (source.Set, error)
	learned sync.Map // name → source.Source

	mu          sync.Mutex
	silentUntil time.Time
}

// NewRun returns a Downloader that shares d's settings, cache and connections, and
// none of its beliefs about the mirror. Whatever outlives a command starts each job with it.
func (d *Downloader) NewRun() *Downloader {
	fresh := *d
	fresh.run = &run{sources: sync.OnceValues(fresh.loadSources)}
	return &fresh
}

func (r *run) isSilent() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.silentUntil)
}

func (r *run) setSilentUntil(until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silentUntil = until
}

// ask runs a question to the mirror that must not hold up a run for longer than patience.
func (d *Downloader) ask(ctx context.Context, patience time.Duration, question func(context.Context) error) error {
	if d.mirror == nil || d.run.isSilent() {
		return artifact.ErrUnavailable
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := question(limited)
	// A caller who gives up says nothing about the mirror.
	if err != nil && ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		d.run.setSilentUntil(time.Now().Add(silentFor))
	}
	return err
}
