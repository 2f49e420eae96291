package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
)

// moduleSearch finds the records that link a Go module, and keeps what it learns on the way.
type moduleSearch struct {
	derive  *derive.Deriver
	catalog *catalog.Catalog
	query   sbom.Query

	// release is the one that the search is in, and linked what its components link.
	release index.Page
	linked  map[artifact.Digest]gobin.Info

	versions map[artifact.Name]string // of the module, in each record that links it
	unread   []artifact.Name          // whose bytes are gone, so that it cannot tell
	seen     map[string]bool          // the path of every module that anything links
}

// newModuleSearch returns nil for an empty text.
func (a *API) newModuleSearch(text string) (*moduleSearch, error) {
	if text == "" {
		return nil, nil
	}
	query, err := sbom.ParseQuery(text)
	if err != nil {
		return nil, err
	}
	return &moduleSearch{
		derive:   a.Derive,
		catalog:  a.Catalog,
		query:    query,
		versions: map[artifact.Name]string{},
		seen:     map[string]bool{},
	}, nil
}

func (s *moduleSearch) matches(ctx context.Context, record artifact.Record) (bool, error) {
	info, err := s.modulesOf(ctx, record)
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

// modulesOf reads a whole release when it meets the first of its records, since that takes one request.
func (s *moduleSearch) modulesOf(ctx context.Context, record artifact.Record) (gobin.Info, error) {
	release := index.Page{Source: record.Name.Source(), Tag: record.Name.Tag()}
	if release != s.release {
		if err := s.enter(ctx, release); err != nil {
			return gobin.Info{}, err
		}
	}
	if info, ok := s.linked[record.Content.Digest]; ok {
		return info, nil
	}
	return s.derive.Modules(ctx, record) // this says why not
}

func (s *moduleSearch) enter(ctx context.Context, release index.Page) (err error) {
	var winners []artifact.Record
	for records, err := range s.catalog.Scan(release) {
		if err != nil {
			return err
		}
		winners = append(winners, s.catalog.Winner(records))
	}
	s.release = release
	s.linked, err = s.derive.ModulesOf(ctx, winners)
	return err
}

// near returns the modules that the query may have meant.
func (s *moduleSearch) near() []string { return s.query.Near(slices.Collect(maps.Keys(s.seen))) }
