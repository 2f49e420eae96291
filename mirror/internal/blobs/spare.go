package blobs

import (
	"context"
	"slices"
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
	var ofContent []Object
	for o, err := range b.All(ctx) {
		if err != nil {
			return 0, err
		}
		if len(ofContent) > 0 && ofContent[0].Content != o.Content {
			total += spareSize(ofContent)
			ofContent = nil
		}
		ofContent = append(ofContent, o)
	}
	return total + spareSize(ofContent), nil
}

func spareSize(ofContent []Object) (total int64) {
	for _, o := range ofContent {
		if Spare(o, ofContent) {
			total += o.Blob.Size
		}
	}
	return total
}
