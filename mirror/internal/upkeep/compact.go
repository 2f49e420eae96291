package upkeep

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// compact gives executables chains, and then removes the objects that those make needless.
func (r *run) compact(ctx context.Context) error {
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if err := newChainer(r, s).chainAll(ctx); err != nil {
		return err
	}
	proven := map[string]bool{}
	return r.sweep(ctx, s, r.superseded, func(ctx context.Context, s *survey, o blobs.Object) error {
		return r.prove(ctx, s, o.Content, proven)
	})
}

// superseded returns the objects that a chain makes needless. A chain with a
// marked or claimed link does not count: gc may be about to remove it.
func (r *run) superseded(_ context.Context, s *survey) ([]blobs.Object, error) {
	var doomed []blobs.Object
	for content, objects := range s.objects {
		chain, whole := s.chain(content)
		if !whole || len(s.records[content]) == 0 || slices.ContainsFunc(chain, s.threatened) {
			continue
		}
		for _, o := range objects {
			if r.isNeedless(o, chain) {
				doomed = append(doomed, o)
			}
		}
	}
	return doomed, nil
}

// isNeedless reports whether an object can go, given the whole chain of its content.
func (r *run) isNeedless(o blobs.Object, chain []blobs.Object) bool {
	switch o.Kind {
	case blobs.Zstd:
		return chain[0].Kind == blobs.Delta
	case blobs.Original:
		return r.mayDrop(o)
	}
	return false
}

// mayDrop reports whether an original goes once it has a chain. An archive is its own content, and so never does.
func (r *run) mayDrop(original blobs.Object) bool {
	return r.config.DropOriginals && original.Blob.Digest != original.Content
}

// prove reads every link of content's chain from the store itself, and rebuilds the content from it.
// It passes over the keys in proven, and adds to them.
func (r *run) prove(ctx context.Context, s *survey, content artifact.Digest, proven map[string]bool) error {
	chain, _ := s.chain(content)
	for _, o := range slices.Backward(chain) {
		if proven[o.Key()] {
			continue
		}
		records := s.records[o.Content]
		if len(records) == 0 {
			return fault.Corrupt("its base %s has no record", o.Content)
		}
		if err := r.upkeep.Blobs.Check(ctx, o); err != nil {
			return err
		}
		if err := r.upkeep.Blobs.Prove(ctx, o, records[0].Content); err != nil {
			return err
		}
		proven[o.Key()] = true
	}
	return nil
}
