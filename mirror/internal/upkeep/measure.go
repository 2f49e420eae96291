package upkeep

import (
	"context"
	"iter"

	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// Measure counts the bytes of content in the store.
func (u *Upkeep) Measure(ctx context.Context) {
	var total int64
	for _, objects := range []iter.Seq2[blobs.Object, error]{u.Blobs.All(ctx), u.Blobs.AllMembers(ctx)} {
		for o, err := range objects {
			if err != nil {
				return // the old figure stands
			}
			total += o.Blob.Size
		}
	}
	u.Metrics.StoreBytes.Store(total)
}
