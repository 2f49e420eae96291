package api

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// An origin's lists have no record to say whether they are private. These checks keep them from anonymous callers.

// seesPrivate reports whether it makes no difference to the caller that a source may be private.
func (r *request) seesPrivate(src source.Source) bool {
	return r.caller.Name != wire.Anonymous || src.Anonymous
}

// listIsHidden reports whether the origin's lists could be a private repository's, and so not the caller's to see.
func (a *API) listIsHidden(r *request, src source.Source) (bool, error) {
	if r.seesPrivate(src) {
		return false, nil
	}
	return a.Ingest.ListsWithCredential(r.Context(), src)
}

func (a *API) checkListVisible(r *request, src source.Source) error {
	hidden, err := a.listIsHidden(r, src)
	if err != nil {
		return err
	}
	if hidden {
		return errPrivate(src)
	}
	return nil
}

// checkTagsVisible keeps even the tags of a private source from anonymous callers.
func (a *API) checkTagsVisible(r *request, src source.Source) error {
	if r.seesPrivate(src) {
		return nil
	}
	// What is held of the source tells which it is.
	held, _ := a.Catalog.List(index.Page{Source: src.Name, Limit: 1})
	if len(held) == 0 {
		return a.checkListVisible(r, src)
	}
	if held[0][0].Private {
		return errPrivate(src)
	}
	return nil
}

// checkReleasesVisible is checkTagsVisible for a list, which comes from GitHub if no origin of the source keeps one.
func (a *API) checkReleasesVisible(r *request, src source.Source) error {
	if err := a.checkTagsVisible(r, src); err != nil {
		return err
	}
	if supply.OnlyHosted(src) {
		return nil // its releases are those that are held
	}
	withGitHub := src
	withGitHub.Origins = append(slices.Clone(src.Origins), source.GitHub)
	return a.checkListVisible(r, withGitHub)
}

func errPrivate(src source.Source) error {
	return fault.New(fault.ErrUnauthenticated, "%s is private: set PLANTON_TOKEN", src.Name)
}
