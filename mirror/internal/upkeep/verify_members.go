package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// verifyMembers rehashes a share of the trees and files, and all that are in doubt.
func (r *run) verifyMembers(ctx context.Context, s *survey, suspects map[artifact.Digest]bool, fraction float64) error {
	listed, err := r.upkeep.reach(ctx, s, s.archives())
	if err != nil {
		return err
	}
	inDoubt := r.upkeep.inDoubt(suspects)
	r.progress.Begin("checking the files of archives", len(s.members))
	for content, objects := range s.members {
		r.progress.Advance()
		for _, o := range objects {
			if !inDoubt(o) && rand.Float64() >= fraction {
				continue
			}
			if err := r.verifyMember(ctx, s, o, listed.archivesOf(o)); err != nil {
				return err
			}
		}
		if err := r.updateSuspicion(ctx, s, content, suspects[content]); err != nil {
			return err
		}
	}
	return nil
}

// updateSuspicion tells the other replicas whether a content's members are damaged.
func (r *run) updateSuspicion(ctx context.Context, s *survey, content artifact.Digest, wasSuspect bool) error {
	isDamaged := func(o blobs.Object) bool { return !r.upkeep.Blobs.Sound(o) }
	if slices.ContainsFunc(s.members[content], isDamaged) {
		r.upkeep.Activity.Suspect(content)
		return nil
	}
	if !wasSuspect || len(s.records[content]) > 0 { // named content has other objects, which are read later
		return nil
	}
	return r.upkeep.Activity.Clear(ctx, content)
}

func (r *run) verifyMember(ctx context.Context, s *survey, o blobs.Object, archives []artifact.Digest) error {
	r.report.Add("checked", o.Blob.Size)
	err := r.upkeep.Blobs.Check(ctx, o)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil // it was collected meanwhile
	}
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	if r.repairs() {
		return r.repairMember(ctx, s, o, archives)
	}
	for _, archive := range archives {
		r.failEach(s.records[archive], fmt.Sprintf("%s in the store is damaged; 'verify --repair' mends it", o.Key()))
	}
	return nil
}

// repairMember removes a damaged member. One that is derived is made again when it is needed. An only
// copy is stored again if its bytes can still be had, and otherwise its archive shows as missing.
func (r *run) repairMember(ctx context.Context, s *survey, bad blobs.Object, archives []artifact.Digest) error {
	if err := r.upkeep.Blobs.Delete(ctx, bad); err != nil {
		return err
	}
	isOnlyFiles := func(archive artifact.Digest) bool { return len(s.objects[archive]) == 0 }
	if slices.ContainsFunc(archives, isOnlyFiles) {
		err := r.storeAgain(ctx, s, bad, archives)
		if blobs.Lost(err) {
			return nil // verifyContent sees to the archive
		}
		if err != nil {
			return err
		}
	}
	r.report.Add("repaired", bad.Blob.Size)
	return nil
}

// storeAgain stores a file from the cache, or from any of the archives that hold it. A tree has no other source.
func (r *run) storeAgain(ctx context.Context, s *survey, lost blobs.Object, archives []artifact.Digest) error {
	for _, archive := range archives {
		if lost.Kind == blobs.Tree || len(s.records[archive]) == 0 {
			continue
		}
		if err := r.upkeep.Trees.StoreFrom(ctx, s.records[archive][0], lost.Content); !blobs.Lost(err) {
			return err
		}
	}
	return fault.Absent("nothing here can replace %s", lost.Key())
}
