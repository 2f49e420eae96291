// Package supply decides where the mirror gets what it lacks: from a source's
// own origins, from a parent mirror, or from nowhere. Nothing else decides that.
package supply

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Supplier is all that the mirror asks of a source's origin.
type Supplier interface {
	origin.Origin

	// Definition returns one of the small files below [contract.DefinitionsPath].
	Definition(ctx context.Context, path string) ([]byte, error)

	// Zips lists a provider's zips: those of one version, with their digests, or with the zero tag all.
	Zips(ctx context.Context, version ident.Tag) (Zips, error)
	// NeedsCredential reports whether its lists may be ones that only a credential of the mirror's shows.
	NeedsCredential(ctx context.Context) (bool, error)
}

// Options configure a Supply.
type Options struct {
	Origins *origin.Origins
	// Parent, if set, takes the place of every origin.
	Parent *remote.Mirror
	// ParentHasToken says that the parent is asked with a token.
	ParentHasToken bool
	Offline        bool
}

// Supply chooses suppliers.
type Supply struct {
	origins *origin.Origins
	parent  *remote.Mirror // nil if there is none to ask
	// parentHasToken makes whatever the parent lists possibly private.
	parentHasToken bool
	offline        bool
}

// New returns a Supply.
func New(opts Options) *Supply {
	if opts.Offline {
		return &Supply{offline: true}
	}
	return &Supply{origins: opts.Origins, parent: opts.Parent, parentHasToken: opts.ParentHasToken}
}

// For returns the supplier of a source. A hosted source is this mirror's own, so a parent does not speak for it.
func (s *Supply) For(src source.Source) Supplier {
	_, isDownload := download.KindOfSource(src.Name)
	switch {
	case s.offline:
		return nowhere{src: src}
	case s.parent != nil && !src.IsHosted():
		return parent{mirror: s.parent, client: s.origins.Client(), hasToken: s.parentHasToken, src: src}
	case isDownload:
		return byURL{source: src.Name}
	default:
		return direct{Origin: s.origins.Of(src), origins: s.origins, src: src}
	}
}

// ForDefinitions is For, except that a parent speaks for a hosted source too: nobody can publish those files.
func (s *Supply) ForDefinitions(src source.Source) Supplier {
	src.Origins = slices.DeleteFunc(slices.Clone(src.Origins), func(text string) bool { return text == source.Hosted })
	return s.For(src)
}

// OnlyHosted reports whether a source has nothing but what is published to this mirror.
func OnlyHosted(src source.Source) bool { return slices.Equal(src.Places(), []string{source.Hosted}) }

// Parent returns the mirror that is asked for downloads in place of their origins, or nil.
func (s *Supply) Parent() *remote.Mirror { return s.parent }

// Offline reports whether no source has a supplier, for a caller that need not even try.
func (s *Supply) Offline() bool { return s.offline }

// ErrOldParent is Approved's error for a parent that cannot answer it.
var ErrOldParent = errors.New("the parent is too old to say what it has approved: upgrade it")

// Approved returns the records that the parent's operator has chosen. With no parent to ask, there are none.
func (s *Supply) Approved(ctx context.Context) ([]artifact.Record, error) {
	if s.parent == nil {
		return nil, nil
	}
	approved, err := remote.Get[wire.Records](ctx, s.parent, "/v1/approved")
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, ErrOldParent
	}
	if err != nil {
		return nil, err
	}
	return approved.Records, nil
}
