package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/planton-mirror/planton-mirror/index/artifact"

	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// unwantedMembers returns the trees that nothing keeps, and then the files.
func (r *run) unwantedMembers(ctx context.Context, s *survey, needed reached) ([]blobs.Object, error) {
	listed, err := r.upkeep.reach(ctx, s, s.archives())
	if err != nil {
		return nil, err
	}
	for _, archive := range needed.blind {
		r.report.Note(fmt.Sprintf("No archive's files are collected while the list of those of %s is damaged: "+
			"run 'planton-mirror verify --repair'", s.describe(archive)))
	}

	var trees, files []blobs.Object
	for _, objects := range s.members {
		for _, o := range objects {
			switch {
			case needed.has(o):
			case o.Kind == blobs.Tree:
				trees = append(trees, o)
			case len(needed.blind) > 0:
			case listed.has(o) || !r.isYoung(o): // a young one may be waiting for its tree
				files = append(files, o)
			}
		}
	}
	return append(trees, files...), nil
}

// verifyMembers rehashes a share of the trees and files. A damaged one is of no use, so a repair removes it.
// It is then made again from its archive, or if it was the only copy, the archive shows as missing.
func (r *run) verifyMembers(ctx context.Context, s *survey, fraction float64) error {
	listed, err := r.upkeep.reach(ctx, s, s.archives())
	if err != nil {
		return err
	}
	for _, objects := range s.members {
		for _, o := range objects {
			if r.upkeep.Blobs.Sound(o) && rand.Float64() >= fraction {
				continue
			}
			if err := r.verifyMember(ctx, s, o, listed.archivesOf(o)); err != nil {
				return err
			}
		}
	}
	return nil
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
		r.report.Add("repaired", o.Blob.Size)
		return r.upkeep.Blobs.Delete(ctx, o)
	}
	for _, archive := range archives {
		r.failEach(s.records[archive], fmt.Sprintf("%s in the store is damaged; 'verify --repair' mends it", o.Key()))
	}
	return nil
}

// holdsFiles reports whether an archive came as its files, and the store still has them all.
func (u *Upkeep) holdsFiles(ctx context.Context, archive artifact.Digest) (bool, error) {
	_, err := u.Trees.Holding(ctx, archive)
	if blobs.Lost(err) {
		return false, nil
	}
	return err == nil, err
}
