package blobs

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Spare reports whether an object is a zstd that only makes sending quicker:
// among its content's objects is an original, from which it can be made again.
func Spare(o Object, ofContent []Object) bool {
	return o.Kind == Zstd && slices.ContainsFunc(ofContent, func(other Object) bool { return other.Kind == Original })
}

// Essential returns one content's objects without what is Spare, which trim may be removing.
func (b *Blobs) Essential(objects []Object) []Object {
	sound := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !b.Sound(o) })
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return Spare(o, sound) })
}

// SpareZstdSize lists the store, and adds up the objects that are Spare. As trim does, it leaves out deltas' bases.
func (b *Blobs) SpareZstdSize(ctx context.Context) (total int64, err error) {
	sizes := map[artifact.Digest]int64{}
	isBase := map[artifact.Digest]bool{}
	var ofContent []Object
	for o, err := range b.All(ctx) {
		if err != nil {
			return 0, err
		}
		if len(ofContent) > 0 && ofContent[0].Content != o.Content {
			ofContent = nil
		}
		ofContent = append(ofContent, o)
		sizes[o.Content] = spareSize(ofContent)
		if o.Kind == Delta {
			isBase[o.Base] = true
		}
	}
	for content, size := range sizes {
		if !isBase[content] {
			total += size
		}
	}
	return total, nil
}

func spareSize(ofContent []Object) (total int64) {
	for _, o := range ofContent {
		if Spare(o, ofContent) {
			total += o.Blob.Size
		}
	}
	return total
}
