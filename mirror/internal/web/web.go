// Package web renders the mirror's pages and its Backstage feed. Everything is
// embedded, so the pages work in an air gap.
package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

//go:embed assets
var assets embed.FS

// Asset returns a style sheet or a script.
func Asset(name string) ([]byte, error) { return assets.ReadFile("assets/static/" + name) }

// SecurityPolicy allows nothing but the embedded style sheet and script.
const SecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Site renders pages. Make one with New.
type Site struct {
	*ingest.Ingest
	derive *derive.Deriver
	pages  *template.Template

	// Reading a schema loads a whole binary, so one is read at a time, and kept.
	schemaMu sync.Mutex
	fields   *lru.Cache[artifact.Digest, []field]
}

// New returns a Site.
func New(in *ingest.Ingest, deriver *derive.Deriver) *Site {
	fields, _ := lru.New[artifact.Digest, []field](64) // fails only for a size below one
	funcs := template.FuncMap{"bytes": units.Bytes, "ago": humanize.Time, "count": humanize.Comma, "join": strings.Join}
	return &Site{Ingest: in, derive: deriver, fields: fields, pages: template.Must(template.New("").Funcs(funcs).ParseFS(assets, "assets/*.html"))}
}

// Visit is one request for a page.
type Visit struct {
	context.Context
	Caller wire.Caller
	Query  url.Values
	// Base is the URL by which the caller reaches the mirror.
	Base string
}

// Admin reports whether the caller may see what the admin API shows.
func (v Visit) Admin() bool { return v.Caller.Scope.Allows(wire.Admin) }

func render[T any](s *Site, v Visit, name, title string, content T) ([]byte, error) {
	var out bytes.Buffer
	err := s.pages.ExecuteTemplate(&out, name+".html", struct {
		Visit
		Page, Title string
		Rebuilding  bool
		Content     T
	}{v, name, title, !s.Catalog.Complete(), content})
	return out.Bytes(), err
}

// releases yields the releases that the caller may see, newest first.
func (s *Site) releases(v Visit, keep func(index.Release) bool, limit int) (visible []index.Release, err error) {
	all, err := s.Catalog.Releases()
	slices.SortFunc(all, func(a, b index.Release) int { return b.FirstSeen.Compare(a.FirstSeen) })
	for _, release := range all {
		if len(visible) == limit {
			break
		} else if !keep(release) {
			continue
		}
		names, _ := s.Catalog.List(index.Page{Source: release.Source, Tag: release.Tag, Limit: 20})
		if slices.ContainsFunc(names, func(records []artifact.Record) bool {
			return s.Policy.Check(v.Caller, s.Catalog.Winner(records)) == nil
		}) {
			visible = append(visible, release)
		}
	}
	return visible, err
}

// Connect renders the settings for each kind of client.
func (s *Site) Connect(v Visit) ([]byte, error) {
	pulumi, err := shellenv.Format("sh", pulumidist.MirrorEnv(v.Base, ""))
	if err != nil {
		return nil, err
	}
	example := contract.Module{Engine: contract.Pulumi, Kind: "kubernetesnamespace", OS: "linux", Arch: "amd64"}
	return render(s, v, "connect", "Connect", map[string]string{
		"Planton": "export PLANTON_MIRROR=" + shellenv.Quote(v.Base) + "\nplanton doctor\nplanton explain AwsS3Bucket", "Pulumi": strings.TrimSpace(pulumi),
		"Curl": "curl -fLO " + shellenv.Quote(v.Base+contract.ReleasePath+contract.ExampleTag+"/"+contract.Layouts[0].Path(example)),
	})
}
