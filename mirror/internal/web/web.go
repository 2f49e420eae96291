// Package web renders the mirror's pages and its Backstage feed. Everything is
// embedded, so the pages work in an air gap.
package web

import (
	"embed"
	"errors"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

//go:embed assets
var assets embed.FS

// Static returns a style sheet, a script or an icon.
func Static(name string) ([]byte, error) { return assets.ReadFile("assets/static/" + name) }

// SecurityPolicy allows nothing but the embedded style sheet and script.
const SecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// PlatformHint is the header that the pages ask a browser for.
const PlatformHint = paste.ArchHint

// storePatience is how long a part of a page waits for the store. The rest is then shown without it.
const storePatience = 5 * time.Second

// Options are what the pages show.
type Options struct {
	Catalog  *catalog.Catalog
	Blobs    *blobs.Blobs
	Trees    *trees.Trees
	Policy   *policy.Policy
	Ingest   *ingest.Ingest
	Derive   *derive.Deriver
	Activity *activity.Log
	Metrics  *metrics.Metrics
	Health   *health.Monitor
	Offline  bool
}

// Site renders pages. Make one with New.
type Site struct {
	opts Options
	// templates are by the root that their links start with.
	templates *memo.Memo[string, *template.Template]
	// searching has a place for each search in progress.
	searching chan struct{}
	// Reading a schema loads a whole binary, so one is read at a time, and kept.
	readingSchema chan struct{}
	inputs        *memo.Memo[inputKey, kindInput]
}

// New returns a Site.
func New(opts Options) *Site {
	return &Site{
		opts:          opts,
		templates:     memo.New[string, *template.Template](2, nil),
		searching:     make(chan struct{}, searchesAtOnce),
		readingSchema: make(chan struct{}, 1),
		inputs:        memo.New[inputKey, kindInput](64, nil),
	}
}

// Visit is one request for a page.
type Visit struct {
	Caller wire.Caller
	// SignedIn is set if the caller came by the form, and so can sign out.
	SignedIn bool
	// Path is the page's below Root, escaped.
	Path   string
	Query  url.Values
	Header http.Header
	// Base is the URL by which the caller reaches the mirror, and Root its path. Neither ends in a slash.
	Base, Root string
}

func (v Visit) isAdmin() bool { return v.Caller.Scope.Allows(wire.Admin) }

// with returns a link to the same page with one value changed, or without it if that is empty.
// It starts at the first page of a list, unless it names another.
func (v Visit) with(key, value string) string {
	query := url.Values{}
	maps.Copy(query, v.Query)
	query.Del("page")
	query.Set(key, value)
	if value == "" {
		query.Del(key)
	}
	return strings.TrimSuffix(v.Root+v.Path+"?"+query.Encode(), "?")
}

// platform returns the one that the visitor has chosen, or else the browser's.
func (v Visit) platform() platform.Platform {
	if text := v.Query.Get("platform"); text != "" {
		if chosen, err := platform.Parse(text); err == nil {
			return chosen
		}
	}
	return paste.PlatformOf(v.Header)
}

func (s *Site) view(v Visit) holdings.View {
	return holdings.View{Catalog: s.opts.Catalog, Policy: s.opts.Policy, Caller: v.Caller}
}

// shell returns the writer of commands that read some records. They ask for a token only if one is needed.
func (s *Site) shell(v Visit, records ...artifact.Record) paste.Shell {
	shell := paste.Shell{Mirror: v.Base, On: v.platform()}
	isClosed := func(r artifact.Record) bool {
		return errors.Is(s.opts.Policy.Check(auth.Anonymous, r), fault.ErrUnauthenticated)
	}
	if s.opts.Policy.CheckScope(auth.Anonymous, wire.Read) != nil || slices.ContainsFunc(records, isClosed) {
		shell.Need = paste.Token
	}
	return shell
}
