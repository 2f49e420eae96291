package schemas_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// places notes where a Finder looks.
type places struct {
	published *schema.Schema
	failure   error
	binary    cache.File
	atHand    bool
	asked     []string
}

func (p *places) PublishedSchema(context.Context, releases.Ref) (*schema.Schema, error) {
	p.asked = append(p.asked, "release")
	return p.published, p.failure
}

func (p *places) IsAtHand(releases.Ref) bool { return p.atHand }

func (p *places) ForSchema(context.Context, releases.Ref, string) (cache.File, func(), error) {
	p.asked = append(p.asked, "binary")
	return p.binary, func() { p.asked = append(p.asked, "released") }, nil
}

func (p *places) find(t *testing.T, q schemas.Query) (*schema.Schema, error) {
	q.Ref.Kind = "LocalSite"
	return (&schemas.Finder{Published: p, Binaries: p, Dir: t.TempDir()}).Find(t.Context(), q)
}

func TestWhereASchemaIsLookedFor(t *testing.T) {
	program := generation.Current.Embed(fakehub.GoProgram("example.com/a"))
	binary := cache.File{Path: tk.WriteFile(t, filepath.Join(t.TempDir(), "a"), program)}
	published := tk.Must(schema.Load(binary.Path, "", "LocalSite"))
	for name, c := range map[string]struct {
		places places
		query  schemas.Query
		want   string
	}{
		"no program is needed": {places{published: published}, schemas.Query{}, "release"},
		"an older release":     {places{}, schemas.Query{}, "release binary released"},
		"a binary at hand":     {places{published: published, atHand: true}, schemas.Query{}, "binary released"},
		"for its comments":     {places{published: published, atHand: true}, schemas.Query{Comments: true}, "release"},
		"the user's own":       {places{published: published}, schemas.Query{ModuleDir: "."}, "binary released"},
		"one just verified":    {places{published: published}, schemas.Query{Binary: binary}, ""},
	} {
		c.places.binary = binary
		tk.Equal(t, name+": the kind", tk.Must(c.places.find(t, c.query)).Kind(), "LocalSite")
		tk.Equal(t, name, strings.Join(c.places.asked, " "), c.want)
	}
}

func TestDamagedDescriptorsAreNotPassedOver(t *testing.T) {
	p := places{failure: fault.Corrupt("damaged")}
	_, err := p.find(t, schemas.Query{})
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestAProgramInAnotherLanguageHasNoSchema(t *testing.T) {
	var p places
	tk.Equal(t, "the schema", tk.Must(p.find(t, schemas.Query{ModuleDir: "."})), nil)
}
