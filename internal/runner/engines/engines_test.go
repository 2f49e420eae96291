package engines_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestEveryEngineOfAReleaseCanBeRun(t *testing.T) {
	all := engines.Of(testproject.New(t).Project())
	for _, name := range contract.Engines {
		if all[name] == nil {
			t.Errorf("there is no engine %q", name)
		}
	}
}

func TestASchemaIsFoundWithoutDownloadingAProgram(t *testing.T) {
	site := testproject.New(t)
	site.Host.PublishComponent("v0.6.30", "localsite", fakehub.Gzip([]byte("program")))
	catalog := fakehub.CatalogBundle("v0.6.30", generation.Described("A site."))
	site.Host.Put("/releases/v0.6.30/content/catalog-bundle.zip", catalog)
	p := site.Project()
	ref := tk.Must(p.Releases.ChooseToRead(t.Context(), "local-site", ""))
	s := tk.Must(engines.Schemas(p).Find(t.Context(), schemas.Query{Ref: ref}))
	tk.Equal(t, "the kind", s.Kind(), "LocalSite")
	tk.Lacks(t, site.Notices.String(), "Fetched pulumi-")
}
