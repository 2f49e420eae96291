package upkeep

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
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

// synced is what sync last found of one selection from one release.
type synced struct {
	Format   int                         `json:"format"`
	Stored   map[artifact.Digest]bool    `json:"stored,omitempty"`
	Prepared map[artifact.Digest]bool    `json:"prepared,omitempty"`
	Absent   map[artifact.Name]time.Time `json:"absent,omitempty"`
}

func (s synced) equal(other synced) bool {
	return maps.Equal(s.Stored, other.Stored) &&
		maps.Equal(s.Prepared, other.Prepared) &&
		maps.EqualFunc(s.Absent, other.Absent, time.Time.Equal)
}

// recall is what a run takes for known, and what it finds. It is safe for concurrent use.
type recall struct {
	// key is empty if nothing is to be noted.
	key  string
	last synced
	// stored is content that needs no look.
	stored map[artifact.Digest]bool

	mu    sync.Mutex
	found synced
}

// newRecall returns one that knows nothing.
func newRecall() *recall {
	return &recall{found: synced{
		Format:   syncedFormat,
		Stored:   map[artifact.Digest]bool{},
		Prepared: map[artifact.Digest]bool{},
		Absent:   map[artifact.Name]time.Time{},
	}}
}

func (c *recall) note(edit func(found *synced)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.found)
}

// recallOf reads a release's note. It lists the store if that is as cheap, or there is no note.
func (r *run) recallOf(ctx context.Context, release selectedRelease) (*recall, error) {
	c := newRecall()
	c.key = syncedKey(release)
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

func syncedKey(release selectedRelease) string {
	filters := release.selection
	filters.Source, filters.Tags, filters.Last = "", nil, 0 // how the release was chosen does not matter
	text, _ := json.Marshal(filters)
	return syncedPrefix + verify.Bytes(append(text, release.String()...)).Digest.Hex()[:32] + ".json"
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

// forgetSynced removes the notes that count on content which is gone, and those of releases that sync has left behind.
func (r *run) forgetSynced(ctx context.Context, isGone func(artifact.Digest) bool) error {
	if r.request.DryRun {
		return nil
	}
	for stored, err := range r.upkeep.Blobs.Store.List(ctx, syncedPrefix, "") {
		if err != nil {
			return err
		}
		note, err := store.GetJSON[synced](ctx, r.upkeep.Blobs.Store, stored.Key)
		if err != nil && !blobs.Lost(err) {
			return err
		}
		holds := err == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(note.Stored)), isGone)
		if holds && r.upkeep.Clock.Since(stored.Modified) < syncedLife {
			continue
		}
		if err := r.upkeep.Blobs.Store.Delete(ctx, stored.Key); err != nil {
			return err
		}
	}
	return nil
}
