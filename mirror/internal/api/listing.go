package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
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
	search, err := newModuleSearch(a.Derive, r.query("module"))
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

// moduleSearch finds the records that link a Go module, and keeps what it learns on the way.
type moduleSearch struct {
	derive *derive.Deriver
	query  sbom.Query

	versions map[artifact.Name]string // of the module, in each record that links it
	unread   []artifact.Name          // whose bytes are gone, so that it cannot tell
	seen     map[string]bool          // the path of every module that anything links
}

// newModuleSearch returns nil for an empty text.
func newModuleSearch(deriver *derive.Deriver, text string) (*moduleSearch, error) {
	if text == "" {
		return nil, nil
	}
	query, err := sbom.ParseQuery(text)
	if err != nil {
		return nil, err
	}
	return &moduleSearch{
		derive:   deriver,
		query:    query,
		versions: map[artifact.Name]string{},
		seen:     map[string]bool{},
	}, nil
}

func (s *moduleSearch) matches(ctx context.Context, record artifact.Record) (bool, error) {
	info, err := s.derive.Modules(ctx, record)
	if errors.Is(err, artifact.ErrAbsent) {
		s.unread = append(s.unread, record.Name)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("read the modules of %s: %w", record.Name, err)
	}
	for _, m := range info.Modules {
		s.seen[m.Path] = true
	}
	version, ok := s.query.Match(info)
	if ok {
		s.versions[record.Name] = version
	}
	return ok, nil
}

// near returns the modules that the query may have meant.
func (s *moduleSearch) near() []string { return s.query.Near(slices.Collect(maps.Keys(s.seen))) }
