package api

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func (r *request) engine() (contract.Engine, error) {
	engine := contract.Engine(cmp.Or(r.query("engine"), string(contract.Pulumi)))
	if !slices.Contains(contract.Engines, engine) {
		return "", fault.Invalid("engine must be pulumi or terraform")
	}
	return engine, nil
}

func (a *API) latest(r *request) error {
	src, err := r.source()
	if err != nil {
		return err
	}
	engine, err := r.engine()
	if err != nil {
		return err
	}
	tag, err := a.latestOf(r, src, engine)
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, wire.Latest{Tag: tag})
}

func (a *API) latestOf(r *request, src string, engine contract.Engine) (string, error) {
	if _, err := a.Policy.CheckSource(r.caller, src); err != nil {
		return "", err
	}
	tag, err := a.Ingest.Latest(r.Context(), src, engine)
	if err != nil {
		return "", err
	}
	return tag, a.checkTagsVisible(r, src)
}

// These bound the API quota that callers can spend.
const (
	maxLast     = 1000
	releasesFor = time.Minute
)

// releases lists a source's newest full releases, for a child's sync.
func (a *API) releases(r *request) error {
	src, err := r.source()
	if err != nil {
		return err
	}
	engine, err := r.engine()
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(cmp.Or(r.query("last"), "1"))
	if err != nil || n < 1 || n > maxLast {
		return fault.Invalid("last must be from 1 to %d", maxLast)
	}
	d, err := a.Policy.CheckSource(r.caller, src)
	if err != nil {
		return err
	}
	def := a.Policy.SourcesAt(d).Get(src)
	if err := a.checkListVisible(r, def); err != nil {
		return err
	}
	key := fmt.Sprint(src, " ", engine, " ", n)
	tags, known := a.releaseLists.Get(key)
	if !known {
		if tags, err = a.Ingest.Releases(r.Context(), def, engine, n); err != nil {
			return err
		}
		a.releaseLists.Put(key, tags, releasesFor)
	}
	return reply(r, http.StatusOK, wire.Releases{Tags: tags})
}

// checkListVisible is checkTagsVisible for a list, which comes from GitHub if no origin of the source keeps one.
func (a *API) checkListVisible(r *request, def source.Source) error {
	if err := a.checkTagsVisible(r, def.Name); err != nil || r.caller.Name != wire.Anonymous || def.Anonymous {
		return err
	}
	def.Origins = append(slices.Clone(def.Origins), source.GitHub)
	private, err := a.asksWithToken(r, def)
	if err == nil && private {
		return errPrivate(def.Name)
	}
	return err
}

func errPrivate(src string) error {
	return fault.New(fault.ErrUnauthenticated, "%s is private: set PLANTON_TOKEN", src)
}

// checkTagsVisible keeps even the tags of a private source from anonymous callers.
func (a *API) checkTagsVisible(r *request, src string) error {
	sources, err := a.Policy.Sources()
	if err != nil || r.caller.Name != wire.Anonymous || sources.Get(src).Anonymous {
		return err
	}
	// What is held of the source tells which it is.
	var private bool
	if held, _ := a.Catalog.List(index.Page{Source: src, Limit: 1}); len(held) > 0 {
		private = held[0][0].Private
	} else {
		private, err = a.asksWithToken(r, sources.Get(src))
	}
	if err == nil && private {
		return errPrivate(src)
	}
	return err
}

// approved lists the names whose bytes an operator has chosen, so that a child can learn of them.
func (a *API) approved(r *request) error {
	d, err := a.Catalog.Decisions()
	if err != nil {
		return err
	}
	answer := wire.Records{Records: []artifact.Record{}}
	for _, e := range d.InForce(wire.Approve) {
		name, err := artifact.ParseName(e.Subject)
		if err != nil || !a.Catalog.Indexed(name) {
			continue // a bundle carries approvals of names that it does not
		}
		record, err := a.Catalog.Lookup(r.Context(), name)
		if err != nil {
			return err
		}
		if a.Policy.Check(r.caller, record) == nil {
			answer.Records = append(answer.Records, record)
		}
	}
	return reply(r, http.StatusOK, answer)
}
