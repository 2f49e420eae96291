package web

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// fieldsFor is how long the fields of some content are kept. They never change, so it is long.
const fieldsFor = 365 * 24 * time.Hour

// field is a row of a component's input.
type field struct {
	Path string
	schema.Field
}

type component struct {
	Name, Source, Tag string
	Platforms         []entry
	Plugins           []pulumidist.Plugin
	Build             gobin.Info
	Fields            []field
	Commands          []string
}

// Component renders one component at one release.
func (s *Site) Component(ctx context.Context, v Visit) ([]byte, error) {
	page := component{Name: v.Query.Get("name"), Source: v.Query.Get("source"), Tag: v.Query.Get("tag")}
	platforms, err := s.platformsOf(v, page)
	if err != nil {
		return nil, err
	}
	sources, err := s.policy.Sources()
	if err != nil {
		return nil, err
	}
	if len(platforms) == 0 {
		return nil, fault.Absent("the mirror holds no such component")
	}
	page.Platforms = platforms

	// A component that was collected still has its page, without what only its bytes can tell.
	r := platforms[0].Record
	page.Build, _ = s.derive.Modules(ctx, r)
	page.Plugins = pulumidist.Plugins(page.Build, sources.Get(page.Source).Plugins)
	page.Fields = s.fieldsOf(ctx, r, page.Name)

	flags := " --source " + page.Source + " --module-version " + page.Tag
	page.Commands = []string{
		"planton fetch " + page.Name + flags,
		"planton apply -f manifest.yaml" + flags,
		"curl -fLO " + shellenv.Quote(v.Base+source.DownloadPath(r.Name)),
	}
	return render(s, v, "component", page.Name, page)
}

// platformsOf returns the binaries of a page's component that the caller may have.
func (s *Site) platformsOf(v Visit, page component) ([]entry, error) {
	if page.Name == "" || page.Source == "" || page.Tag == "" {
		return nil, nil
	}
	var platforms []entry
	for records, err := range s.catalog.Scan(index.Page{Source: page.Source, Tag: page.Tag}) {
		if err != nil {
			return nil, err
		}
		e := entryOf(s.catalog.Winner(records))
		if e.Component == page.Name && s.mayRead(v, e.Record) {
			platforms = append(platforms, e)
		}
	}
	return platforms, nil
}

func (s *Site) fieldsOf(ctx context.Context, r artifact.Record, kind string) []field {
	s.schemaMu.Lock()
	defer s.schemaMu.Unlock()
	if rows, ok := s.fields.Get(r.Content.Digest); ok {
		return rows
	}
	f, err := s.blobs.OpenContent(ctx, r.Content)
	if err != nil {
		return nil
	}
	defer f.Close()
	var rows []field
	if input, _ := schema.Load(f.Name(), "", kind); input != nil {
		spec, _ := input.Explain("spec", 4)
		rows = flatten("spec.", spec.Fields)
	}
	s.fields.Put(r.Content.Digest, rows, fieldsFor)
	return rows
}

// flatten returns a row for each field, followed by those of its own fields.
func flatten(prefix string, fields []schema.Field) []field {
	var rows []field
	for _, f := range fields {
		rows = append(rows, field{Path: prefix + f.Name, Field: f})
		if f.Name != "valueFrom" { // a reference has the same fields everywhere
			rows = append(rows, flatten(prefix+f.Name+".", f.Fields)...)
		}
	}
	return rows
}
