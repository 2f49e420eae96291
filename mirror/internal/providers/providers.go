// Package providers says which of a provider's zips a caller may have: those that are held, and those that
// its registry or the parent lists. It downloads none.
package providers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

const (
	// patience is below the time for which planton waits for an answer.
	patience = 20 * time.Second
	// patienceWhenHeld applies when what is held could be the answer. tofu waits for 10 s.
	patienceWhenHeld = 5 * time.Second
)

// Lister lists providers. Set all its fields.
type Lister struct {
	Catalog *catalog.Catalog
	Policy  *policy.Policy
	Ingest  *ingest.Ingest
	Trees   *trees.Trees
}

// List is the zips of a provider that a caller may have. It is never empty: if policy leaves none, there is an error.
type List struct {
	Zips map[tofudist.Package]Zip
	// HeldOnly says that there was no registry's list. Outage says why not, if that may pass.
	HeldOnly bool
	Outage   string

	offline  bool
	refusals map[tofudist.Package]error
}

// Zip is an entry of a list.
type Zip struct {
	// Record, unless the zip is held, has only a name, and in the list of one version a digest.
	Record artifact.Record
	Held   bool
}

// Packages returns the list's keys, in no order.
func (l List) Packages() []tofudist.Package { return slices.Collect(maps.Keys(l.Zips)) }

// Private reports whether a credential was needed for any of the list, which a child must then not show to everyone.
func (l List) Private() bool {
	for _, zip := range l.Zips {
		if zip.Record.Private {
			return true
		}
	}
	return false
}

// All lists every version.
func (l Lister) All(ctx context.Context, caller wire.Caller, provider tofudist.Provider) (List, error) {
	return l.list(ctx, caller, provider, ident.Tag{})
}

// Version lists one version, with its digests.
func (l Lister) Version(
	ctx context.Context, caller wire.Caller, provider tofudist.Provider, version string,
) (List, error) {
	tag, err := ident.ParseTag(version)
	if err != nil || !tofudist.IsVersion(version) {
		return List{}, fault.Absent("%.80q is not a version of %s, such as 2.38.0", version, provider)
	}
	return l.list(ctx, caller, provider, tag)
}

func (l Lister) list(
	ctx context.Context, caller wire.Caller, provider tofudist.Provider, version ident.Tag,
) (List, error) {
	src, err := l.usableSource(ctx, caller, provider)
	if err != nil {
		return List{}, err
	}
	list, err := l.held(src, version)
	if err != nil {
		return List{}, err
	}
	if err := l.addSupplied(ctx, &list, src, version); err != nil {
		return List{}, err
	}
	if len(list.Zips) == 0 {
		return List{}, fault.Absent("%s has no zip for any platform", provider)
	}
	return list, l.dropRefused(ctx, caller, list)
}

func (l Lister) usableSource(
	ctx context.Context, caller wire.Caller, provider tofudist.Provider,
) (source.Source, error) {
	d, err := l.Policy.CheckSource(caller, provider.Source())
	if err != nil {
		return source.Source{}, err
	}
	if err := l.Policy.AwaitWholeIndex(ctx); err != nil {
		return source.Source{}, err
	}
	return l.Policy.SourcesAt(d).Get(provider.Source()), nil
}

func (l Lister) held(src source.Source, version ident.Tag) (List, error) {
	list := List{Zips: map[tofudist.Package]Zip{}, refusals: map[tofudist.Package]error{}}
	for records, err := range l.Catalog.Scan(index.Page{Source: src.Name, Tag: version.String()}) {
		if err != nil {
			return List{}, err
		}
		if zip, ok := tofudist.PackageOf(records[0].Name); ok {
			list.Zips[zip] = Zip{Record: l.Catalog.Winner(records), Held: true}
		}
	}
	return list, nil
}

// addSupplied fails only if nothing is held. A name that is held keeps its digest, whatever the supplier now says.
func (l Lister) addSupplied(ctx context.Context, list *List, src source.Source, version ident.Tag) error {
	wait := patience
	if len(list.Zips) > 0 {
		wait = patienceWhenHeld
	}
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	supplied, err := l.Ingest.ProviderZips(brief, src, version)
	if err != nil && len(list.Zips) == 0 {
		return err
	}
	if err != nil {
		supplied = supply.Zips{HeldOnly: true, Outage: outageIn(err)}
	}
	list.offline = errors.Is(err, fault.ErrOffline)
	list.HeldOnly = supplied.HeldOnly
	list.Outage = supplied.Outage
	for zip, digest := range supplied.Digests {
		if list.Zips[zip].Held {
			continue
		}
		name, err := zip.Name()
		if err != nil {
			return err
		}
		blob := artifact.Blob{Digest: digest}
		record := artifact.Record{Name: name, Content: blob, Original: blob, Private: supplied.Private}
		list.Zips[zip] = Zip{Record: record}
	}
	return nil
}

// outageIn is empty for a lack of a list that is meant to be, as an offline mirror's is.
func outageIn(err error) string {
	if errors.Is(err, fault.ErrOffline) || errors.Is(err, artifact.ErrAbsent) || errors.Is(err, artifact.ErrRefused) {
		return ""
	}
	return err.Error()
}
