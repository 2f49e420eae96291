package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// registryPatience is how long a registry is waited for when what is held could be the answer. tofu waits 10 s.
const registryPatience = 5 * time.Second

// allVersions stands for no version in particular.
var allVersions ident.Tag

// zipList is the zips of a provider that a caller may have.
type zipList struct {
	zips     map[tofudist.Package]listedZip
	heldOnly bool
	outage   string
}

// listedZip has only a name, and perhaps a digest, unless it is held.
type listedZip struct {
	record artifact.Record
	held   bool
}

func (l zipList) packages() []tofudist.Package { return slices.Collect(maps.Keys(l.zips)) }

func (r *request) provider() (tofudist.Provider, error) {
	return tofudist.ParseProvider(r.param("host")+"/"+r.param("namespace")+"/"+r.param("type"), "")
}

func (a *API) providerVersions(r *request) error {
	list, err := a.listZips(r, allVersions)
	if err != nil {
		return err
	}
	versions := wire.NewProviderVersions(list.packages())
	versions.HeldOnly = list.heldOnly
	versions.Outage = list.outage
	return reply(r, http.StatusOK, versions)
}

// listZips joins what is held of the request's provider to what its supplier lists.
// It is never empty: if policy leaves nothing, the error says why.
func (a *API) listZips(r *request, version ident.Tag) (zipList, error) {
	provider, err := r.provider()
	if err != nil {
		return zipList{}, err
	}
	src, err := a.usableSource(r, provider.Source())
	if err != nil {
		return zipList{}, err
	}
	if err := a.Policy.AwaitWholeIndex(r.Context()); err != nil {
		return zipList{}, err
	}
	if err := a.lists().CheckTags(r.Context(), r.caller, src); err != nil {
		return zipList{}, err
	}
	list, err := a.heldZips(src, version)
	if err != nil {
		return zipList{}, err
	}
	if err := a.addSupplied(r.Context(), &list, src, version); err != nil {
		return zipList{}, err
	}
	if len(list.zips) == 0 {
		return zipList{}, fault.Absent("%s has no zip for any platform", provider)
	}
	return list, a.dropRefused(r, list)
}

func (a *API) heldZips(src source.Source, version ident.Tag) (zipList, error) {
	list := zipList{zips: map[tofudist.Package]listedZip{}}
	for records, err := range a.Catalog.Scan(index.Page{Source: src.Name, Tag: version.String()}) {
		if err != nil {
			return zipList{}, err
		}
		if zip, ok := tofudist.PackageOf(records[0].Name); ok {
			list.zips[zip] = listedZip{record: a.Catalog.Winner(records), held: true}
		}
	}
	return list, nil
}

// addSupplied fails only if nothing is held. A name that is held keeps its digest, whatever the supplier now says.
func (a *API) addSupplied(ctx context.Context, list *zipList, src source.Source, version ident.Tag) error {
	patience := listPatience
	if len(list.zips) > 0 {
		patience = registryPatience
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	supplied, err := a.Ingest.ProviderZips(brief, src, version)
	if err != nil && len(list.zips) == 0 {
		return err
	}
	if err != nil {
		supplied = supply.Zips{HeldOnly: true, Outage: outageIn(err)}
	}
	list.heldOnly = supplied.HeldOnly
	list.outage = supplied.Outage
	for zip, digest := range supplied.Digests {
		if list.zips[zip].held {
			continue
		}
		name, err := zip.Name()
		if err != nil {
			return err
		}
		blob := artifact.Blob{Digest: digest}
		list.zips[zip] = listedZip{record: artifact.Record{Name: name, Content: blob, Original: blob}}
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

// dropRefused returns one of the refusals if there is nothing else.
func (a *API) dropRefused(r *request, list zipList) error {
	var refusal error
	for zip, listed := range list.zips {
		err := a.checkZip(r, listed)
		if errors.Is(err, artifact.ErrRefused) {
			delete(list.zips, zip)
			refusal = err
		} else if err != nil {
			return err
		}
	}
	if len(list.zips) == 0 {
		return refusal
	}
	return nil
}

func (a *API) checkZip(r *request, zip listedZip) error {
	if err := a.Policy.Check(r.caller, zip.record); err != nil || !zip.held {
		return err
	}
	d, err := a.Catalog.Decisions()
	if err != nil || !d.BlocksAnyDigest() {
		return err
	}
	// A zip that gc has taken is not fetched again for a list. Its files are checked if it is ever sent.
	files, err := a.Trees.Of(r.Context(), zip.record)
	if blobs.Lost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.BlockedFile(zip.record.Name, files)
}
