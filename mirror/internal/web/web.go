// Package web renders the mirror's pages and its Backstage feed. Everything is
// embedded, so the pages work in an air gap.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

//go:embed assets
var assets embed.FS

// Asset returns a style sheet or a script.
func Asset(name string) ([]byte, error) { return assets.ReadFile("assets/static/" + name) }

// SecurityPolicy allows nothing but the embedded style sheet and script.
const SecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options are what the pages show.
type Options struct {
	Catalog *catalog.Catalog
	Blobs   *blobs.Blobs
	Policy  *policy.Policy
	Ingest  *ingest.Ingest
	Derive  *derive.Deriver
	Metrics *metrics.Metrics
	Offline bool
}

// Site renders pages. Make one with New.
type Site struct {
	catalog *catalog.Catalog
	blobs   *blobs.Blobs
	policy  *policy.Policy
	ingest  *ingest.Ingest
	derive  *derive.Deriver
	metrics *metrics.Metrics
	offline bool
	pages   *template.Template

	// Reading a schema loads a whole binary, so one is read at a time, and kept.
	schemaMu sync.Mutex
	fields   *memo.Memo[artifact.Digest, []field]
}

// New returns a Site.
func New(opts Options) *Site {
	funcs := template.FuncMap{"bytes": units.Bytes, "ago": humanize.Time, "count": humanize.Comma, "join": strings.Join}
	return &Site{
		catalog: opts.Catalog,
		blobs:   opts.Blobs,
		policy:  opts.Policy,
		ingest:  opts.Ingest,
		derive:  opts.Derive,
		metrics: opts.Metrics,
		offline: opts.Offline,
		pages:   template.Must(template.New("").Funcs(funcs).ParseFS(assets, "assets/*.html")),
		fields:  memo.New[artifact.Digest, []field](64, nil),
	}
}

// Visit is one request for a page.
type Visit struct {
	Caller wire.Caller
	Query  url.Values
	// Base is the URL by which the caller reaches the mirror.
	Base string
}

func (v Visit) isAdmin() bool { return v.Caller.Scope.Allows(wire.Admin) }

// frame is what a template is given.
type frame[T any] struct {
	Caller      wire.Caller
	Query       url.Values
	Admin       bool
	Page, Title string
	Rebuilding  bool
	Content     T
}

func render[T any](s *Site, v Visit, name, title string, content T) ([]byte, error) {
	var out bytes.Buffer
	err := s.pages.ExecuteTemplate(&out, name+".html", frame[T]{
		Caller:     v.Caller,
		Query:      v.Query,
		Admin:      v.isAdmin(),
		Page:       name,
		Title:      title,
		Rebuilding: !s.catalog.Complete(),
		Content:    content,
	})
	return out.Bytes(), err
}
