package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// providersFor is how long a registry's answer stands, which spares it a fleet's questions.
const providersFor = time.Minute

// providersKey is a question about a provider: one version, or with no tag all of them.
type providersKey struct {
	source string
	tag    ident.Tag
}

type providersAnswer struct {
	zips supply.Zips
	err  error
}

// ProviderZips returns the zips that a provider's supplier has: those of one version,
// with their digests, or with the zero tag those of every version. It downloads none.
// The question goes on when ctx ends, so that a caller who tries again may find the answer.
func (in *Ingest) ProviderZips(ctx context.Context, src source.Source, version ident.Tag) (supply.Zips, error) {
	key := providersKey{src.Name, version}
	for {
		if answer, ok := in.providers.Get(key); ok {
			return answer.zips, answer.err
		}
		err := in.group.Share(ctx, "provider "+src.Name+" "+version.String(), func(ctx context.Context) error {
			in.askForZips(ctx, src, key)
			return nil
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return supply.Zips{}, fault.New(fault.ErrOrigin, "the origin of %s is slow to answer; try again", src.Name)
		}
		if err != nil {
			return supply.Zips{}, err
		}
	}
}

func (in *Ingest) askForZips(ctx context.Context, src source.Source, key providersKey) {
	zips, err := in.supply.For(src).Zips(ctx, key.tag)
	life := providersFor
	if err != nil || zips.HeldOnly {
		life = absentFor
	}
	if errors.Is(err, artifact.ErrCorrupt) {
		in.log.Warn("a provider fails its checks", "source", src.Name, "error", err)
	}
	in.providers.Put(key, providersAnswer{zips: zips, err: FromOrigin(err)}, life)
}
