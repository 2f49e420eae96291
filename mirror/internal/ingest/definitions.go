package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	// definitionFor is how long a file that upstream overwrites is served without asking.
	definitionFor = 5 * time.Second
	// staleDefinitionFor is how long it is served while the origin is away.
	staleDefinitionFor = 7 * 24 * time.Hour
)

type definition struct {
	data    []byte
	fetched time.Time
}

// Definition returns one of the small files that upstream overwrites at each
// release. They have no fixed bytes, so they are no names, and are not stored.
func (in *Ingest) Definition(ctx context.Context, src source.Source, path string) ([]byte, error) {
	last, known := in.definitions.Get(path)
	if known && time.Since(last.fetched) < definitionFor {
		return last.data, nil
	}
	data, err := in.askDefinition(ctx, src, path)
	if errors.Is(err, artifact.ErrUnavailable) && known {
		return last.data, nil
	}
	if err != nil {
		return nil, err
	}
	in.definitions.Put(path, definition{data, time.Now()}, staleDefinitionFor)
	return data, nil
}

func (in *Ingest) askDefinition(ctx context.Context, src source.Source, path string) (data []byte, err error) {
	switch {
	case in.Offline:
		return nil, fault.New(fault.ErrOffline, "the mirror is offline, and has no %s%s", contract.DefinitionsPath, path)
	case in.Parent != nil:
		err = in.Parent.Try(ctx, contract.DefinitionsPath+path, false, func(r httpget.Request) (err error) {
			data, err = httpget.Bytes(ctx, in.Origins.HTTP, r, contract.MaxDefinition)
			return err
		})
	default:
		data, err = in.Origins.Definition(ctx, src, path)
	}
	return data, FromOrigin(err)
}
