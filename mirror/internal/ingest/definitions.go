package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	// definitionFor is how long a file that upstream overwrites is served without asking.
	definitionFor = 5 * time.Second
	// staleDefinitionFor is how long it is served while the origin is away.
	staleDefinitionFor = 7 * 24 * time.Hour
)

// Definition returns one of the small files that upstream overwrites at each
// release. They have no fixed bytes, so they are no names, and are not stored.
func (in *Ingest) Definition(ctx context.Context, src source.Source, path string) ([]byte, error) {
	if data, ok := in.freshDefinitions.Get(path); ok {
		return data, nil
	}
	data, err := in.supply.ForDefinitions(src).Definition(ctx, path)
	if errors.Is(err, artifact.ErrUnavailable) {
		if last, ok := in.lastDefinitions.Get(path); ok {
			return last, nil
		}
	}
	if err != nil {
		return nil, FromOrigin(err)
	}
	in.freshDefinitions.Put(path, data, definitionFor)
	in.lastDefinitions.Put(path, data, staleDefinitionFor)
	return data, nil
}
