package upkeep

import (
	"context"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// Content refers to content in two ways. A delta needs its base, and an archive holds its tree and that tree's files.

// reached is all that some roots refer to, and the roots themselves.
type reached struct {
	// named is content below content/, and archives whose trees are below members/.
	named map[artifact.Digest]bool
	// files has, for each file below members/, the archives that hold it.
	files map[artifact.Digest][]artifact.Digest
	// blind are the archives whose files are their only copy, and whose trees cannot be read.
	blind []artifact.Digest
}

// reach follows every reference from the roots.
func (u *Upkeep) reach(ctx context.Context, s *survey, roots map[artifact.Digest]bool) (reached, error) {
	r := reached{named: maps.Clone(roots), files: map[artifact.Digest][]artifact.Digest{}}
	queue := slices.Collect(maps.Keys(roots))
	for len(queue) > 0 {
		content := queue[0]
		queue = queue[1:]
		for _, o := range s.objects[content] {
			if o.Kind == blobs.Delta && !r.named[o.Base] {
				r.named[o.Base] = true
				queue = append(queue, o.Base)
			}
		}
		if !s.hasTree(content) {
			continue
		}
		files, err := u.Trees.Read(ctx, s.members[content])
		if err != nil && !blobs.Lost(err) {
			return reached{}, err
		}
		if err != nil && len(s.objects[content]) == 0 {
			r.blind = append(r.blind, content)
		}
		for _, file := range files.Files() {
			r.files[file.Digest] = append(r.files[file.Digest], content)
		}
	}
	return r, nil
}

// has reports whether an object is of something that was reached.
func (r reached) has(o blobs.Object) bool {
	if o.IsMember() && o.Kind != blobs.Tree {
		return len(r.files[o.Content]) > 0
	}
	return r.named[o.Content]
}

// archivesOf returns those that a member belongs to.
func (r reached) archivesOf(member blobs.Object) []artifact.Digest {
	if member.Kind == blobs.Tree {
		return []artifact.Digest{member.Content}
	}
	return r.files[member.Content]
}

func (s *survey) hasTree(content artifact.Digest) bool {
	return slices.ContainsFunc(s.members[content], func(o blobs.Object) bool { return o.Kind == blobs.Tree })
}

// archives returns every content that has a tree.
func (s *survey) archives() map[artifact.Digest]bool {
	archives := map[artifact.Digest]bool{}
	for content := range s.members {
		if s.hasTree(content) {
			archives[content] = true
		}
	}
	return archives
}
