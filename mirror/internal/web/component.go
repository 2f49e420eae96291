package web

import (
	"cmp"
	"context"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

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
func (s *Site) Component(v Visit) ([]byte, error) {
	page := component{Name: v.Query.Get("name"), Source: v.Query.Get("source"), Tag: v.Query.Get("tag")}
	for records, err := range s.Catalog.Scan(index.Page{Source: cmp.Or(page.Source, "-"), Tag: cmp.Or(page.Tag, "-")}) {
		if err != nil {
			return nil, err
		}
		if e := entryOf(s.Catalog.Winner(records)); page.Name != "" && e.Component == page.Name && s.Policy.Check(v.Caller, e.Record) == nil {
			page.Platforms = append(page.Platforms, e)
		}
	}
	sources, err := s.Policy.Sources()
	if err != nil || len(page.Platforms) == 0 {
		return nil, cmp.Or(err, fault.Absent("the mirror holds no such component"))
	}
	// A component that was collected still has its page, without what only its bytes can tell.
	r := page.Platforms[0].Record
	page.Build, _ = s.derive.Modules(v, r)
	page.Plugins, page.Fields = pulumidist.Plugins(page.Build, sources.Get(page.Source).Plugins), s.fieldsOf(v, r, page.Name)
	flags := " --source " + page.Source + " --module-version " + page.Tag
	page.Commands = []string{"planton fetch " + page.Name + flags, "planton apply -f manifest.yaml" + flags, "curl -fLO " + shellenv.Quote(v.Base+source.DownloadPath(r.Name))}
	return render(s, v, "component", page.Name, page)
}

func (s *Site) fieldsOf(ctx context.Context, r artifact.Record, kind string) (rows []field) {
	s.schemaMu.Lock()
	defer s.schemaMu.Unlock()
	if rows, ok := s.fields.Get(r.Content.Digest); ok {
		return rows
	}
	f, err := s.Blobs.OpenContent(ctx, r.Content)
	if err != nil {
		return nil
	}
	defer f.Close()
	var add func(prefix string, fields []schema.Field)
	add = func(prefix string, fields []schema.Field) {
		for _, f := range fields {
			rows = append(rows, field{prefix + f.Name, f})
			if f.Name != "valueFrom" { // a reference has the same fields everywhere
				add(prefix+f.Name+".", f.Fields)
			}
		}
	}
	if input, _ := schema.Load(f.Name(), "", kind); input != nil {
		spec, _ := input.Explain("spec", 4)
		add("spec.", spec.Fields)
	}
	s.fields.Add(r.Content.Digest, rows)
	return rows
}
