package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

const (
	maxPage = 1000
	// maxScan bounds the names that one request looks at, so a filtered page can be short and still have a next.
	maxScan = 20_000
)

// sees reports whether a record may appear in the caller's listings. Those who may read it see it; an administrator sees refused ones on request.
func (a *API) sees(r *request, record artifact.Record) bool {
	return a.Policy.Check(r.caller, record) == nil || r.query("refused") == "true" && r.caller.Scope.Allows(wire.Admin)
}

func (a *API) records(r *request) error {
	page := index.Page{Source: strings.ToLower(r.query("source")), Tag: r.query("tag"), Disputed: r.query("changed") == "true"}
	limit, err := strconv.Atoi(cmp.Or(r.query("limit"), strconv.Itoa(maxPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return fault.Invalid("limit must be from 1 to %d", maxPage)
	}
	if err := page.After.UnmarshalText([]byte(r.query("after"))); err != nil {
		return invalid(err)
	}
	if err := a.current(r); err != nil {
		return err
	}
	answer := wire.Listing{Records: []artifact.Record{}}
	if page.Disputed && page.After.IsZero() {
		answer.Parent = a.askParent(r)
	}
	var module sbom.Query
	linked := map[string]bool{}
	byModule := r.query("module") != ""
	if byModule {
		module, err = sbom.ParseQuery(r.query("module"))
		if err != nil {
			return err
		}
		answer.Versions = map[artifact.Name]string{}
	}
	scanned, deadline := 0, time.Now().Add(10*time.Second)
	for records, err := range a.Catalog.Scan(page) {
		if err != nil {
			return err
		}
		record := a.Catalog.Winner(records)
		wanted := a.sees(r, record) && (page.Tag == "" || record.Name.Tag() == page.Tag)
		if wanted && byModule {
			wanted, err = a.links(r, record, module, &answer, linked)
			if err != nil {
				return err
			}
		}
		if wanted && page.Disputed {
			// Only those that no operator has ruled on since they changed, with all their candidates.
			if a.Catalog.Undecided(records) {
				answer.Records = append(answer.Records, records...)
			}
		} else if wanted {
			answer.Records = append(answer.Records, record)
		}
		// The cursor is a name, so it must be one that the caller may see.
		if scanned++; len(answer.Records) >= limit || (scanned >= maxScan || time.Now().After(deadline)) && a.sees(r, record) {
			answer.Next = record.Name.String()
			break
		}
	}
	if byModule && len(answer.Records) == 0 {
		answer.NearModules = module.Near(slices.Collect(maps.Keys(linked)))
	}
	return reply(r, http.StatusOK, answer)
}

// askParent brings the changed names up to date with the parent's, and says why if it cannot.
func (a *API) askParent(r *request) wire.ParentState {
	err := a.Upkeep.FollowParent(r.Context())
	if err == nil {
		return ""
	}
	if errors.Is(err, ingest.ErrOldParent) {
		return wire.ParentTooOld
	}
	a.Ingest.Log.Warn("cannot learn what the parent has approved", "error", err)
	return wire.ParentFailed
}

// links reports whether a record links a module. It notes in the answer which version, or that it cannot tell.
// It adds the path of every module that the record links to linked.
func (a *API) links(r *request, record artifact.Record, module sbom.Query, answer *wire.Listing, linked map[string]bool) (bool, error) {
	info, err := a.Derive.Modules(r.Context(), record)
	if errors.Is(err, artifact.ErrAbsent) {
		answer.Unread = append(answer.Unread, record.Name)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("read the modules of %s: %w", record.Name, err)
	}
	for _, m := range info.Modules {
		linked[m.Path] = true
	}
	version, ok := module.Match(info)
	if ok {
		answer.Versions[record.Name] = version
	}
	return ok, nil
}

// current makes sure that a listing will be whole.
func (a *API) current(r *request) error {
	if _, err := a.Catalog.Decisions(); err != nil {
		return err
	}
	for range 40 { // a small index is rebuilt in moments
		if a.Catalog.Complete() {
			return a.Catalog.CatchUp(r.Context(), 100*time.Millisecond)
		}
		if err := clock.Sleep(r.Context(), 50*time.Millisecond); err != nil {
			return err
		}
	}
	return fault.Unavailable("the index is being rebuilt, so a listing would be incomplete; try again")
}
