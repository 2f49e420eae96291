package manifest

import (
	"path/filepath"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func TestBuildingDoesNotChangeTheManifest(t *testing.T) {
	const text = "kind: LocalSite\nspec: {directory: /d, pages: [{name: a}]}\n"
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "m.yaml"), text)
	m := tk.Must(Read(t.Context(), Input{Manifest: path, Set: []string{"spec.pages[0].name=b,spec.title=T"}}, nil))
	before := string(m.input.AppendJSON(nil, schema.Dialect(contract.Labelled)))
	for _, s := range []*schema.Schema{nil, siteSchema(t)} {
		built := tk.Must(m.Build(Recipe{Schema: s, Contract: contract.Labelled, CreateParents: true}))
		tk.Contains(t, string(built.Input), `"name":"b"`, `"title":"T"`)
		tk.Equal(t, "the manifest", string(m.input.AppendJSON(nil, schema.Dialect(contract.Labelled))), before)
	}
}
