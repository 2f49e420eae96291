package upkeep

import (
	"context"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// To ask the store about each of a release's names would cost thousands of requests at every sync.
// So sync notes what it found, and believes that the next time. Whatever removes content, or finds it gone,
// removes those notes. If one is wrong all the same, a name is fetched when a client asks, and not ahead.

const (
	syncedPrefix = "synced/"
	syncedFormat = 1
	// absentFor is how long a finished release is believed to lack a file that it need not have.
	absentFor = 24 * time.Hour
	// syncedLife is how long a note is kept that sync has had no reason to write again.
	syncedLife = 90 * 24 * time.Hour
	// fewNames are as many as one or two pages of a bucket's listing show.
	fewNames = 1000
)

// recall takes sync through one release: from the last note to the next. It is safe for concurrent use.
type recall struct {
	key  string
	last synced
	// stored is the content that needs no look: the last note's, or all that the store lists.
	stored map[artifact.Digest]bool

	mu    sync.Mutex
	found synced
}

func (c *recall) note(edit func(found *synced)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.found)
}

// recallOf reads a note. It also lists the store if that is as cheap, or there is no note.
func (r *run) recallOf(ctx context.Context, key string) (*recall, error) {
	c := &recall{key: key, found: synced{
		Format:   syncedFormat,
		Stored:   map[artifact.Digest]bool{},
		Prepared: map[artifact.Digest]bool{},
		Absent:   map[artifact.Name]time.Time{},
		Needs:    map[artifact.Digest][]need{},
	}}
	last, err := store.GetJSON[synced](ctx, r.upkeep.Blobs.Store, c.key)
	if err != nil && !blobs.Lost(err) {
		return nil, err
	}
	if err == nil && last.Format == syncedFormat {
		c.last = last
	}
	if len(c.last.Stored) > 0 && !r.isCheapToList() {
		c.stored = c.last.Stored
		return c, nil
	}
	c.stored, err = r.storedContent(ctx)
	return c, err
}

func (r *run) isCheapToList() bool {
	if r.upkeep.Blobs.Path != nil {
		return true
	}
	releases, err := r.upkeep.Catalog.Releases()
	if err != nil || !r.upkeep.Catalog.Complete() {
		return false
	}
	var names int64
	for _, release := range releases {
		names += release.Assets
	}
	return names <= fewNames
}

// storedContent lists the store, once in a run.
func (r *run) storedContent(ctx context.Context) (map[artifact.Digest]bool, error) {
	if r.listed != nil {
		return r.listed, nil
	}
	r.progress.Begin("listing the store", 0)
	listed := map[artifact.Digest]bool{}
	for o, err := range r.upkeep.Blobs.All(ctx) {
		if err != nil {
			return nil, err
		}
		listed[o.Content] = true
	}
	r.listed = listed
	return listed, nil
}

// saveRecall writes what was found, if that is news.
func (r *run) saveRecall(ctx context.Context, c *recall) {
	if r.request.DryRun || ctx.Err() != nil || c.found.equal(c.last) {
		return
	}
	if err := store.PutJSON(ctx, r.upkeep.Blobs.Store, c.key, c.found); err != nil {
		r.upkeep.Log.Warn("cannot note what sync has found, so the next one will look again", "error", err)
	}
}
