package policy

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// Lists keeps a private origin's lists from anonymous callers. A list has no record to say whether it is private.
type Lists struct {
	Catalog *catalog.Catalog
	// NeedsCredential reports whether a source's lists may be ones that only a credential of the mirror's shows.
	NeedsCredential func(context.Context, source.Source) (bool, error)
}

// seesPrivate reports whether it makes no difference to a caller that a source may be private.
func seesPrivate(caller wire.Caller, src source.Source) bool {
	return caller.Name != wire.Anonymous || src.Anonymous
}

// AreHidden reports whether the origin's lists could be a private repository's, and so not the caller's to see.
func (l Lists) AreHidden(ctx context.Context, caller wire.Caller, src source.Source) (bool, error) {
	if seesPrivate(caller, src) {
		return false, nil
	}
	return l.NeedsCredential(ctx, src)
}

func (l Lists) check(ctx context.Context, caller wire.Caller, src source.Source) error {
	hidden, err := l.AreHidden(ctx, caller, src)
	if err != nil {
		return err
	}
	if hidden {
		return errPrivateSource(src)
	}
	return nil
}

// CheckTags keeps even the tags of a private source from anonymous callers.
func (l Lists) CheckTags(ctx context.Context, caller wire.Caller, src source.Source) error {
	if seesPrivate(caller, src) {
		return nil
	}
	// What is held of the source tells which it is, unless it may have been published here.
	held, _ := l.Catalog.List(index.Page{Source: src.Name, Limit: 1}) // without it, the origin is asked
	if len(held) > 0 && held[0][0].Private {
		return errPrivateSource(src)
	}
	if len(held) == 0 || src.IsHosted() {
		return l.check(ctx, caller, src)
	}
	return nil
}

// CheckReleases is CheckTags for a list, which comes from GitHub if no origin of the source keeps one.
func (l Lists) CheckReleases(ctx context.Context, caller wire.Caller, src source.Source) error {
	if err := l.CheckTags(ctx, caller, src); err != nil {
		return err
	}
	if supply.OnlyHosted(src) {
		return nil // its releases are those that are held
	}
	withGitHub := src
	withGitHub.Origins = append(slices.Clone(src.Origins), source.GitHub)
	return l.check(ctx, caller, withGitHub)
}

func errPrivateSource(src source.Source) error {
	return fault.New(fault.ErrUnauthenticated, "%s is private: set PLANTON_TOKEN", src.Name)
}

// Shows reports whether a record may appear in a caller's listings.
// Those who may read it see it; an administrator sees refused ones too, on request.
func (p *Policy) Shows(caller wire.Caller, r artifact.Record, refusedToo bool) bool {
	if p.Check(caller, r) == nil {
		return true
	}
	return refusedToo && caller.Scope.Allows(wire.Admin)
}
