package web

import (
	"bytes"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
)

// forever is how long what cannot change is kept.
const forever = 365 * 24 * time.Hour

// frame is what a template is given.
type frame[T any] struct {
	Visit            Visit
	Admin, Anonymous bool
	// Open is set if the caller may use the other pages.
	Open        bool
	Page, Title string
	// Here is the page's own path and query, to come back to.
	Here       string
	Rebuilding bool
	Content    T
}

func render[T any](s *Site, v Visit, name, title string, content T) ([]byte, error) {
	var out bytes.Buffer
	err := s.templatesAt(v.Root).ExecuteTemplate(&out, name+".html", frame[T]{
		Visit:      v,
		Admin:      v.isAdmin(),
		Anonymous:  v.Caller.Name == wire.Anonymous,
		Open:       s.opts.Policy.CheckScope(v.Caller, wire.Read) == nil,
		Page:       name,
		Title:      title,
		Here:       strings.TrimSuffix(v.Path+"?"+v.Query.Encode(), "?"),
		Rebuilding: !s.opts.Catalog.Complete(),
		Content:    content,
	})
	return out.Bytes(), err
}

func (s *Site) templatesAt(root string) *template.Template {
	if pages, ok := s.templates.Get(root); ok {
		return pages
	}
	funcs := template.FuncMap{
		"link":      links(root).to,
		"linkTo":    links(root).toItem,
		"bytes":     units.Bytes,
		"ago":       ago,
		"date":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"count":     humanize.Comma,
		"plural":    plural,
		"short":     func(d artifact.Digest) string { return d.Hex()[:12] },
		"shortTag":  holdings.ShortTag,
		"sentence":  sentence,
		"isBlocked": s.isBlocked,
	}
	pages := template.Must(template.New("").Funcs(funcs).ParseFS(assets, "assets/*.html"))
	s.templates.Put(root, pages, forever)
	return pages
}

// links makes those below a root.
type links string

// to takes the query as key, value, key, value, and leaves out empty values.
func (root links) to(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(string(root)+path+"?"+query.Encode(), "?")
}

// toItem leads to a kind's page for its programs, and otherwise to the asset's own.
func (root links) toItem(item holdings.Item) string {
	name := item.Record.Name
	if item.IsProgram() {
		return root.to("/component", "source", name.Source(), "tag", name.Tag(), "name", item.Title)
	}
	return root.to("/asset", "name", name.String())
}

func ago(t time.Time) string {
	if time.Since(t) < 5*time.Second { // or ahead, by another replica's clock
		return "just now"
	}
	return humanize.Time(t)
}

func plural(n int, word string) string {
	if n == 1 {
		return "1 " + word
	}
	return fmt.Sprintf("%s %ss", humanize.Comma(int64(n)), word)
}

// sentence gives an error's text a full stop, and a capital unless it starts with a name.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
