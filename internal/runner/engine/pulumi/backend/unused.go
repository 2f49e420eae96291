package backend

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
)

// metaFile is what Pulumi writes to a backend that has no stack, whatever it opens it for.
const metaFile = ".pulumi/meta.yaml"

// IsUnused reports whether Pulumi has surely never opened a backend. Any doubt is left for Pulumi to settle.
func (f Finder) IsUnused(ctx context.Context, b Backend) bool {
	from, err := f.Files(ctx, b)
	if err != nil || from == nil {
		return false
	}
	_, err = bucket.Read(ctx, from, metaFile)
	if !errors.Is(err, artifact.ErrAbsent) {
		return false
	}
	stacks, err := from.List(ctx, bucket.Filter{Below: stacksDir}) // a backend with no projects has no such file
	return err == nil && len(stacks) == 0
}
