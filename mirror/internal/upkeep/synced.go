package upkeep

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// synced is the store's note of what sync last found of one selection from one release, or of one lock.
type synced struct {
	Format int                      `json:"format"`
	Stored map[artifact.Digest]bool `json:"stored,omitempty"`
	// Prepared is the content whose zstd or packed files were made.
	Prepared map[artifact.Digest]bool `json:"prepared,omitempty"`
	// Absent says when each file that the release need not have was last asked for in vain.
	Absent map[artifact.Name]time.Time `json:"absent,omitempty"`
	// Needs are the providers of each Terraform module.
	Needs map[artifact.Digest][]need `json:"needs,omitempty"`
}

// need is as much of a [tfmodule.Requirement] as chooses a version.
type need struct {
	Provider   string `json:"provider"`
	Constraint string `json:"constraint,omitempty"`
	Locked     string `json:"locked,omitempty"`
}

func needsOf(requirements []tfmodule.Requirement) (needs []need) {
	for _, r := range requirements {
		needs = append(needs, need{Provider: r.Provider.String(), Constraint: r.Constraint, Locked: r.Locked})
	}
	return needs
}

func (s synced) requirementsOf(module artifact.Digest) (requirements []tfmodule.Requirement, known bool) {
	needs, known := s.Needs[module]
	for _, n := range needs {
		provider, err := tofudist.ParseProvider(n.Provider, tofudist.TofuRegistry)
		if err != nil {
			return nil, false
		}
		r := tfmodule.Requirement{Provider: provider, Constraint: n.Constraint, Locked: n.Locked}
		requirements = append(requirements, r)
	}
	return requirements, known
}

// contents returns all that the note counts on.
func (s synced) contents() []artifact.Digest {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.Stored)), maps.Keys(s.Prepared))
}

func (s synced) equal(other synced) bool {
	return maps.Equal(s.Stored, other.Stored) &&
		maps.Equal(s.Prepared, other.Prepared) &&
		maps.EqualFunc(s.Absent, other.Absent, time.Time.Equal) &&
		maps.EqualFunc(s.Needs, other.Needs, slices.Equal)
}

// syncedKey takes all that tells one note from another.
func syncedKey[T wire.Selection | []wire.Pinned](release string, chosen T) string {
	text, _ := json.Marshal(chosen) // plain data always encodes
	return syncedPrefix + verify.Bytes(append(text, release...)).Digest.Hex()[:32] + ".json"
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
		holds := err == nil && !slices.ContainsFunc(note.contents(), isGone)
		if holds && r.upkeep.Clock.Since(stored.Modified) < syncedLife {
			continue
		}
		if err := r.upkeep.Blobs.Store.Delete(ctx, stored.Key); err != nil {
			return err
		}
	}
	return nil
}
