package mirror

import (
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
)

// makeWorkers makes the parts that write to the store.
func (a *assembly) makeWorkers() {
	a.trees = trees.New(a.blobs)
	a.derive = derive.New(derive.Options{
		Blobs:        a.blobs,
		Trees:        a.trees,
		Deltas:       a.deltas,
		MaxDeltaSize: int64(a.config.MaxDeltaSize),
		MaxZstdSize:  int64(a.config.MaxZstdSize),
		Catalog:      a.catalog,
		Group:        a.group,
		Metrics:      a.metrics,
		Log:          a.log,
	})
	a.ingest = ingest.New(ingest.Options{
		Catalog:         a.catalog,
		Blobs:           a.blobs,
		Trees:           a.trees,
		Policy:          a.policy,
		Group:           a.group,
		Metrics:         a.metrics,
		Activity:        a.activity,
		Log:             a.log,
		Limits:          verify.Limits{Asset: int64(a.config.MaxAssetSize), Content: int64(a.config.MaxContentSize)},
		Origins:         a.origins,
		Parent:          a.parent,
		ParentHasToken:  a.config.ParentToken != "",
		Offline:         a.config.Offline,
		Downloader:      a.downloader,
		RevalidateAfter: a.config.RevalidateAfter.Value(),
		Neighbours:      a.derive.Neighbours,
		Committed:       a.derive.Committed,
	})
	a.upkeep = &upkeep.Upkeep{
		Config:   a.live,
		Catalog:  a.catalog,
		Blobs:    a.blobs,
		Trees:    a.trees,
		Policy:   a.policy,
		Ingest:   a.ingest,
		Derive:   a.derive,
		Group:    a.group,
		Metrics:  a.metrics,
		Activity: a.activity,
		Log:      a.log,
	}
}
