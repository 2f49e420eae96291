package manifest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func named(name string) string {
	return "apiVersion: example.planton.dev/v1alpha1\nkind: LocalSite\nmetadata: {name: " + name + "}\n"
}

func readSet(t *testing.T, first string, further ...string) (*Set, error) {
	sources := func() source.Set { return source.NewSet() }
	return ReadSet(t.Context(), Input{Manifest: first, Further: further}, sources, nil)
}

func places(s *Set) string {
	var all []string
	for _, m := range s.Manifests {
		all = append(all, m.Identity().Name+"@"+filepath.ToSlash(m.Where()))
	}
	return strings.Join(all, " ")
}

func TestAFolderGivesEachManifestBelowItOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.WriteFile(t, "env/b.yml", named("b")+"---\n---\n"+named("c")+"---\napiVersion: v1\nkind: ConfigMap\n")
	tk.WriteFile(t, "env/a.yaml", named("a"))
	tk.WriteFile(t, "env/sub/d.yaml", named("d"))
	tk.WriteFile(t, "env/.old/e.yaml", named("e"))
	tk.WriteFile(t, "env/values.yaml", "replicas: 3\n")
	tk.WriteFile(t, "env/broken.yaml", named("[f"))

	s := tk.Must(readSet(t, "env/sub/d.yaml", "env", "./env/a.yaml"))
	tk.Equal(t, "the manifests", places(s), "d@env/sub/d.yaml a@env/a.yaml b@env/b.yml:1 c@env/b.yml:6")
	tk.Equal(t, "broken files", len(s.Broken), 1)
	tk.Is(t, s.Broken[0].Err, fault.ErrInvalid, "broken.yaml:")
	tk.Contains(t, strings.Join(s.Notices, "\n"), "b.yml:10 and any other plain Kubernetes object")
	tk.Equal(t, "named one by one", s.IsOneByOne, false)
	tk.Equal(t, "named one by one", tk.Must(readSet(t, "env/a.yaml", "env/sub/d.yaml")).IsOneByOne, true)
}

func TestAnOverlayIsBuiltAndNeverReadFileByFile(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.WriteFile(t, "k/base/all.yaml", named("a")+"---\n"+named("b"))
	tk.WriteFile(t, "k/base/kustomization.yaml", "resources: [all.yaml]\n")
	tk.WriteFile(t, "k/overlays/prod/kustomization.yaml", "resources: [../../base]\nnamePrefix: prod-\n")

	tk.Contains(t, places(tk.Must(readSet(t, "k/overlays/prod"))), "prod-a@kustomize k/overlays/prod:1", "prod-b@")
	byFlags := tk.Must(ReadSet(t.Context(), Input{KustomizeDir: "k", Overlay: "prod"}, nil, nil))
	tk.Equal(t, "manifests", len(byFlags.Manifests), 2)
	for _, m := range []*Manifest{byFlags.Manifests[0], tk.Must(readSet(t, "k/overlays/prod")).Manifests[0]} {
		tk.Equal(t, "its folder and anchor", filepath.ToSlash(m.Dir+" "+m.Anchor), "k/overlays/prod k")
	}
	_, err := readSet(t, "k")
	tk.Is(t, err, fault.ErrInvalid, "is for kustomize")

	toLock := tk.Must(ReadAll(t.Context(), []string{"k/overlays/prod"}, source.NewSet(), nil))
	tk.Equal(t, "manifests to lock", len(toLock.Manifests), 2)
}

func TestTheLimitOnASet(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.WriteFile(t, "all.yaml", strings.Repeat("---\n"+named("a"), MaxSet))
	tk.Equal(t, "manifests", len(tk.Must(readSet(t, "all.yaml")).Manifests), MaxSet)
	_, err := readSet(t, "all.yaml", tk.WriteFile(t, "more.yaml", named("b")))
	tk.Is(t, err, fault.ErrInvalid, "at most 10000")
}

func TestASlipInAnAPIVersionDoesNotDropAManifestFromItsSet(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.WriteFile(t, "env/a.yaml", strings.Replace(named("a"), "planton", "plantn", 1))
	tk.WriteFile(t, "env/b.yaml", "kind: LocalSite\nspec: {}\n")
	tk.WriteFile(t, "env/c.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\n")
	s := tk.Must(readSet(t, "env"))
	tk.Contains(t, fmt.Sprint(s.Broken), "a.yaml:1: the apiVersion example.plantn.dev", "b.yaml:1: in a folder")
	tk.Equal(t, "the notices", len(s.Notices), 1)
	tk.Contains(t, s.Notices[0], "c.yaml")
}
