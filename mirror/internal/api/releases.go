package api

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

func (a *API) latest(r *request) error {
	src, err := r.source()
	if err != nil {
		return err
	}
	engine, err := r.engine()
	if err != nil {
		return err
	}
	latest, err := a.latestOf(r, src.String(), engine)
	latest.Confirmed = latest.Confirmed && r.query("confirm") == "true"
	return answer(r, latest, err)
}

func (a *API) latestOf(r *request, name string, engine contract.Engine) (wire.Latest, error) {
	src, err := a.usableSource(r, name)
	if err != nil {
		return wire.Latest{}, err
	}
	latest, err := a.Ingest.Newest(r.Context(), src, engine)
	if err != nil && !errors.Is(err, fault.ErrBlocked) { // a block names its tag, so it too waits for the check
		return wire.Latest{}, err
	}
	if err := a.lists().CheckTags(r.Context(), r.caller, src); err != nil {
		return wire.Latest{}, err
	}
	return latest, err
}

// These bound the API quota that callers can spend.
const (
	maxLast     = 1000
	releasesFor = time.Minute
)

type releasesKey struct {
	source ident.Source
	engine contract.Engine
	last   int
	// blocked are the tags that were left out.
	blocked string
}

// releases lists a source's newest full releases, for a child's sync.
func (a *API) releases(r *request) error {
	name, err := r.source()
	if err != nil {
		return err
	}
	engine, err := r.engine()
	if err != nil {
		return err
	}
	last, err := r.count("last", 1, maxLast)
	if err != nil {
		return err
	}
	src, err := a.usableSource(r, name.String())
	if err != nil {
		return err
	}
	if err := a.lists().CheckReleases(r.Context(), r.caller, src); err != nil {
		return err
	}
	current, err := a.Catalog.Decisions()
	if err != nil {
		return err
	}
	key := releasesKey{name, engine, last, strings.Join(current.BlockedTags(src.Name), " ")}
	if tags, ok := a.releaseLists.Get(key); ok {
		return reply(r, http.StatusOK, wire.Releases{Tags: tags})
	}
	tags, err := a.Ingest.Releases(r.Context(), src, engine, last)
	if err != nil {
		return err
	}
	a.releaseLists.Put(key, tags, releasesFor)
	return reply(r, http.StatusOK, wire.Releases{Tags: tags})
}

func (a *API) lists() policy.Lists {
	return policy.Lists{Catalog: a.Catalog, NeedsCredential: a.Ingest.ListsWithCredential}
}
