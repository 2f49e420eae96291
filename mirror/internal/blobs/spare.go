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

// SpareZstdSize lists the store, and adds up the objects that are Spare.
func (b *Blobs) SpareZstdSize(ctx context.Context) (total int64, err error) {
	zstdSizes := map[artifact.Digest]int64{}
	hasOriginal := map[artifact.Digest]bool{}
	for o, err := range b.All(ctx) {
		if err != nil {
			return 0, err
		}
		if o.Kind == Zstd {
			zstdSizes[o.Content] += o.Blob.Size
		}
		if o.Kind == Original {
			hasOriginal[o.Content] = true
		}
	}
	for content, size := range zstdSizes {
		if hasOriginal[content] {
			total += size
		}
	}
	return total, nil
}
