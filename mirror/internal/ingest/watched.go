package ingest

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// watchedSupply is a Supply that records how its suppliers answer questions for lists.
// A download is recorded when it has ended, by noteOutcome.
type watchedSupply struct {
	*supply.Supply
	origins *health.Origins
}

// For hides whether the supplier is a [supply.Mirror]. unwatched shows that.
func (s watchedSupply) For(src source.Source) supply.Supplier {
	return watchedSupplier{Supplier: s.unwatched(src), supply: s, src: src}
}

func (s watchedSupply) unwatched(src source.Source) supply.Supplier { return s.Supply.For(src) }

type watchedSupplier struct {
	supply.Supplier
	supply watchedSupply
	src    source.Source
}

func (s watchedSupplier) note(ctx context.Context, subject string, err error) {
	q := s.supply.about(s.src, subject+" of "+s.src.Name)
	q.List = true
	s.supply.note(ctx, q, err)
}

func (s watchedSupplier) List(ctx context.Context, tag ident.Tag) (origin.Listing, error) {
	listing, err := s.Supplier.List(ctx, tag)
	s.note(ctx, "release "+tag.String(), err)
	return listing, err
}

func (s watchedSupplier) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	tag, err := s.Supplier.Latest(ctx, engine)
	s.note(ctx, "the latest release", err)
	return tag, err
}

func (s watchedSupplier) Releases(ctx context.Context, engine contract.Engine, n int) ([]ident.Tag, error) {
	tags, err := s.Supplier.Releases(ctx, engine, n)
	s.note(ctx, "the releases", err)
	return tags, err
}

func (s watchedSupplier) Zips(ctx context.Context, version ident.Tag) (supply.Zips, error) {
	zips, err := s.Supplier.Zips(ctx, version)
	if version.IsZero() {
		s.note(ctx, "the versions", err)
	} else {
		s.note(ctx, "version "+version.String(), err)
	}
	return zips, err
}
