package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const (
	maxPage = 1000
	// maxScan and maxScanTime bound what one request looks at, so a filtered page can be short and still have a next.
	maxScan     = 20_000
	maxScanTime = 10 * time.Second
)

// records answers with one page of the names that the mirror holds.
func (a *API) records(r *request) error {
	limit, err := r.count("limit", maxPage, maxPage)
	if err != nil {
		return err
	}
	page := index.Page{Source: strings.ToLower(r.query("source")), Tag: r.query("tag"), Disputed: r.flag("changed")}
	if err := page.After.UnmarshalText([]byte(r.query("after"))); err != nil {
		return invalid(err)
	}
	if err := a.Policy.AwaitWholeIndex(r.Context()); err != nil {
		return err
	}
	var parent wire.ParentState
	if page.Disputed && page.After.IsZero() {
		parent = a.Upkeep.FollowParent(r.Context())
	}
	search, err := a.newModuleSearch(r.query("module"))
	if err != nil {
		return err
	}

	listing, err := a.scanPage(r, page, limit, search)
	if err != nil {
		return err
	}
	listing.Parent = parent
	if search != nil {
		listing.Versions = search.versions
		listing.Unread = search.unread
		if len(listing.Records) == 0 {
			listing.NearModules = search.near()
		}
	}
	return reply(r, http.StatusOK, listing)
}

// scanPage returns a page's records, and the cursor for the next. search may be nil.
func (a *API) scanPage(r *request, page index.Page, limit int, search *moduleSearch) (wire.Listing, error) {
	listing := wire.Listing{Records: []artifact.Record{}}
	scanned := 0
	deadline := time.Now().Add(maxScanTime)
	for records, err := range a.Catalog.Scan(page) {
		if err != nil {
			return wire.Listing{}, err
		}
		scanned++
		winner := a.Catalog.Winner(records)
		if !a.Policy.Shows(r.caller, winner, r.flag("refused")) {
			continue // the cursor is a name, so the page cannot end here either
		}
		wanted := page.Tag == "" || winner.Name.Tag() == page.Tag
		if wanted && search != nil {
			wanted, err = search.matches(r.Context(), winner)
			if err != nil {
				return wire.Listing{}, err
			}
		}
		switch {
		case wanted && !page.Disputed:
			listing.Records = append(listing.Records, winner)
		case wanted && a.Catalog.Undecided(records):
			// Only those that no operator has ruled on since they changed, with all their candidates.
			listing.Records = append(listing.Records, records...)
			listing.States = append(listing.States, a.Catalog.States(records)...)
		}
		if len(listing.Records) >= limit || scanned >= maxScan || time.Now().After(deadline) {
			listing.Next = winner.Name.String()
			break
		}
	}
	return listing, nil
}
