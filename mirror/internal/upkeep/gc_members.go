package upkeep

import (
	"context"
	"fmt"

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
			if needed.has(o) {
				continue
			}
			if o.Kind == blobs.Tree {
				trees = append(trees, o)
			} else if listed.has(o) || !r.isYoung(o) { // a young one may be waiting for its tree
				files = append(files, o)
			}
		}
	}
	if len(needed.blind) > 0 {
		return trees, nil
	}
	return append(trees, files...), nil
}
