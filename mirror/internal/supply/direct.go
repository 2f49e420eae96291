package supply

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// direct makes a Supplier of a source's own origins.
type direct struct {
	origin.Origin
	origins *origin.Origins
	src     source.Source
}

func (d direct) Definition(ctx context.Context, path string) ([]byte, error) {
	return d.origins.Definition(ctx, d.src, path)
}

func (d direct) NeedsCredential(ctx context.Context) (bool, error) {
	if OnlyHosted(d.src) {
		return false, nil
	}
	return d.origins.NeedsCredential(ctx, d.src)
}
