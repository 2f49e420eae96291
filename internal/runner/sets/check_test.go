package sets

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

var kinds = []generation.Kind{
	{Name: "Site", Owners: [][2]string{
		{"Team", "status.outputs.title"}, {"Database", "status.outputs.title"}, {"Database", "spec.title"},
	}},
	{Name: "Team"},
	{Name: "Database", Prerequisites: []string{"Operator", "Team"}},
	{Name: "Operator", IsOperator: true},
	{Name: "Cluster", IsCluster: true},
	{Name: "KubernetesNamespace"},
}

// rig has a release of modules, and a tofu that installs but cannot run.
type rig struct {
	*testing.T
	site *testproject.Site
}

func newRig(t *testing.T) rig {
	const tag = "v1.0.0"
	site := testproject.New(t)
	for _, kind := range kinds {
		site.Host.PutModule(tag, strings.ToLower(kind.Name), fakehub.Zip(map[string][]byte{"main.tf": nil}))
	}
	site.Host.Put("/releases/"+tag+"/content/catalog-bundle.zip",
		fakehub.CatalogBundle(tag, generation.Catalog(kinds...)))
	site.Host.Finish(tag, "terraform")
	site.Hub.PutTofu(tofudist.UsualCLI, []byte("the CLI"))
	site.Settings["module-version"] = tag
	site.Settings["backend-url"] = "file://./state"
	return rig{T: t, site: site}
}

// write adds env/NAME.yaml. metadata and spec are further fields, which are on lines 3 and 4.
func (r rig) write(kind, name, metadata, spec string) {
	const format = "apiVersion: example.planton.dev/v1alpha1\nkind: %s\n" +
		"metadata: {name: %s, %s}\nspec: {directory: /d, %s}\n"
	tk.WriteFile(r, filepath.Join("env", name+".yaml"), fmt.Sprintf(format, kind, name, metadata, spec))
}

func from(kind, name, path string) string {
	return fmt.Sprintf("{valueFrom: {kind: '%s', name: %s, fieldPath: '%s'}}", kind, name, path)
}

func (r rig) read() *Set {
	job := deploy.Job{Manifest: manifest.Input{Manifest: "env"}, Tool: contract.TofuTool}
	return tk.Must(Read(r.Context(), r.site.Unlocked(), job))
}

func (r rig) drawn() string { return tk.Must(r.read().Graph(r.Context())).Draw(graph.Text) }

func TestOrderComesFromWhatIsWritten(t *testing.T) {
	r := newRig(t)
	r.write("Site", "a", "relationships: [{kind: Team, name: c, type: uses}, {kind: Team, name: gone}]",
		"owner: {valueFrom: {name: Core Team}}, editors: [{value: x}, "+from("Site", "elsewhere",
			"status.outputs.title")+"]")
	r.write("Team", "core-team", "", "editors: ["+from("team", "c", "spec.title")+"]")
	r.write("Team", "c", "", "owner: "+from("Team", "c", "metadata.name"))
	tk.Equal(t, "the graph", r.drawn(), `Step 1
  Team/c
Step 2
  Team/core-team
    after Team/c (spec.editors[0])
Step 3
  Site/a
    after Team/core-team (spec.owner)
    after Site/elsewhere (spec.editors[1], outside the set)
    after Team/c (uses)
`)
	tk.Contains(t, r.site.Notices.String(), "a.yaml:3: Team gone is not in the set")
}

func TestOrderThatUpstreamInfers(t *testing.T) {
	r := newRig(t)
	r.write("Site", "a", "env: dev", "owner: {value: t}, namespace: {value: ns}")
	r.write("Database", "b", "env: dev, annotations: {planton.dev/connection: dev-k}", "")
	r.write("Database", "other-env", "env: prod", "namespace: {value: ns}")
	r.write("Cluster", "k", "env: dev", "")
	r.write("KubernetesNamespace", "ns", "env: dev, relationships: [{kind: Operator, name: op}]", "")
	r.write("Operator", "op", "env: dev", "namespace: {value: ns}")
	r.write("Team", "t", "env: dev", "")
	tk.Equal(t, "the graph", r.drawn(), `Step 1
  dev/Cluster/k
  dev/Operator/op
  prod/Database/other-env
  dev/Team/t
Step 2
  dev/Database/b
    after dev/Cluster/k (inferred from its connection)
    after dev/Operator/op (inferred from its kind's prerequisites)
  dev/KubernetesNamespace/ns
    after dev/Operator/op (a relationship)
Step 3
  dev/Site/a
    after dev/Team/t (inferred from spec.owner)
    after dev/KubernetesNamespace/ns (inferred from spec.namespace)
`)
	tk.Contains(t, r.site.Notices.String(), "dev/Operator/op does not wait for dev/KubernetesNamespace/ns")

	r.write("Operator", "second", "env: dev", "")
	tk.Lacks(t, r.drawn(), "prerequisites")
}

func TestAllProblemsComeInOneReport(t *testing.T) {
	r := newRig(t)
	r.write("Team", "t", "", "")
	r.write("Team", "egg", "", "owner: "+from("Team", "hen", "status.outputs.title"))
	r.write("Team", "hen", "relationships: [{kind: Team, name: egg}]", "")
	r.write("Team", "T", "", "maxAge: -1")
	tk.WriteFile(t, "env/torn.yaml", "apiVersion: example.planton.dev/v1alpha1\nkind: [")
	wrong := map[string]string{
		from("Team", "t", "status.outputs.titel"):   `there is no field status.outputs.titel; did you mean "title"?`,
		from("Team", "t", "status.outputs.hosts"):   "has several values",
		from("Team", "t", "status.outputs.hosts.x"): "is a list, so an index comes next",
		from("Team", "t", "status.outputs.hosts.*"): "the field takes one value",
		from("Team", "t", "spec.title.x"):           "spec.title is a single value",
		from("Team", "t", "spec.footer"):            "is a mapping: name one of text",
		from("Team", "t", "title"):                  "write status.outputs.NAME",
		from("Team", "egg", "spec.version"):         "spec.version of Team/egg has no value",
		from("Database", "d", ""):                   "which may be status.outputs.title or spec.title",
		from("Cluster", "k", ""):                    "add a fieldPath, such as",
		from("Team", "henn", "spec.title"):          `only its manifest has spec.title; did you mean "hen"?`,
		from("Site", "hen", "status.outputs.title"): "its state cannot be found; did you mean Team/hen?",
	}
	for i, reference := range slices.Sorted(maps.Keys(wrong)) {
		r.write("Site", fmt.Sprint("s", i), "", "owner: "+reference)
	}

	err := r.read().Validate(t.Context())
	tk.Is(t, err, fault.ErrInvalid, "of 17 manifests failed", "torn.yaml:2: ", "T.yaml:4: spec.maxAge",
		"t.yaml:1: Team/t is a duplicate of the one at env/T.yaml:1",
		"Team/egg needs Team/hen, for spec.owner at env/egg.yaml:4",
		"Team/hen needs Team/egg, for a relationship at env/hen.yaml:3")
	for i, reference := range slices.Sorted(maps.Keys(wrong)) {
		_, own, _ := strings.Cut(err.Error(), fmt.Sprintf("env/s%d.yaml:4: spec.owner.valueFrom: ", i))
		own, _, _ = strings.Cut(own, "\n")
		tk.Contains(t, own, wrong[reference])
	}
}

func TestAProblemThatAllShareIsGivenOnce(t *testing.T) {
	r := newRig(t)
	delete(r.site.Settings, "module-version")
	for _, name := range []string{"a", "b", "c"} {
		r.write("Team", name, "", "")
	}
	tk.Is(t, r.read().Validate(t.Context()), fault.ErrInvalid,
		"3 of 3 manifests failed\nin env/a.yaml and 2 more:\nno version")
}

func TestValuesInManifestsNeedNoState(t *testing.T) {
	r := newRig(t)
	t.Setenv("KEY", "from a variable")
	r.write("Team", "t", "labels: {a.b/c: label}", "password: written-down, version: {fromEnv: KEY}, "+
		"pages: [{name: x}, {name: y}], owner: "+from("Team", "t", "spec.max_age"))
	r.write("Site", "s", "", "editors: ["+strings.Join([]string{
		from("Team", "t", "metadata.labels.a.b/c"), from("Team", "t", "spec.pages[*].name"),
		from("Team", "t", "spec.owner"),
		from("Team", "t", "spec.password"), from("Team", "t", "spec.version"),
	}, ", ")+"]")
	s := r.read()
	tk.OK(t, s.Check(t.Context(), engine.Apply, nil))
	site := s.members[0]
	values := tk.Must((&resolver{}).valuesFor(t.Context(), site))
	tk.Equal(t, "the values", fmt.Sprint(values),
		"map[spec.editors[0]:[{label false}] spec.editors[1]:[{x false} {y false}] spec.editors[2]:[{3600 false}] "+
			"spec.editors[3]:[{written-down true}] spec.editors[4]:[{from a variable true}]]")

	built := tk.Must(site.manifest.Build(manifest.Recipe{Schema: site.about.Schema, Values: values}))
	tk.Contains(t, string(built.Target), `"editors":[{"value":"label"},{"value":"x"},{"value":"y"},{"value":"3600"},`)
}

func TestWhatOnlyARunNeeds(t *testing.T) {
	r := newRig(t)
	const shared = "annotations: {tofu.planton.dev/backend.key: one.tfstate}"
	r.write("Team", "a", shared, "")
	r.write("Team", "b", shared, "")
	r.write("Team", "c", "", "password: {fromEnv: NOT_SET}")
	tk.OK(t, r.read().Validate(t.Context()))
	tk.Contains(t, r.site.Notices.String(), "Not checked: env/c.yaml:4: spec.password: the variable NOT_SET is not set")
	tk.Is(t, r.read().Check(t.Context(), engine.Plan, nil), fault.ErrInvalid,
		"2 of 3 manifests have problems, so nothing was run", "Team/b has the same state as Team/a", "NOT_SET")
}

func TestWhatGoesDownNeedNotPass(t *testing.T) {
	r := newRig(t)
	r.write("Team", "a", "", "maxAge: -1, password: {fromEnv: NOT_SET}, owner: "+from("Team", "b",
		"status.outputs.gone"))
	r.write("Team", "b", "", "")
	s := r.read()
	tk.OK(t, s.Check(t.Context(), engine.Destroy, nil))
	tk.Equal(t, "the order", strings.Join(s.Labels(engine.Destroy), " "), "Team/a Team/b")
}

func TestOnlyPicksAPart(t *testing.T) {
	r := newRig(t)
	r.write("Site", "web", "env: dev", "")
	r.write("Site", "web-2", "env: prod", "")
	r.write("Team", "core", "env: dev", "")
	for only, want := range map[string]string{
		"web":           "dev/Site/web",
		"site/*":        "prod/Site/web-2 dev/Site/web",
		"dev/*/*":       "dev/Team/core dev/Site/web",
		"dev/*":         "dev/Team/core dev/Site/web",
		"env/":          "dev/Team/core prod/Site/web-2 dev/Site/web",
		"env/web*":      "prod/Site/web-2 dev/Site/web",
		"env/core.yaml": "dev/Team/core",
		"core web-*":    "dev/Team/core prod/Site/web-2",
	} {
		s := r.read()
		tk.OK(t, s.Check(t.Context(), engine.Plan, strings.Fields(only)))
		tk.Equal(t, only, strings.Join(s.Labels(engine.Plan), " "), want)
	}
	tk.Is(t, r.read().Check(t.Context(), engine.Plan, []string{"web", "cor"}), fault.ErrInvalid, `did you mean "core"`)
}

func TestEachDownloadIsMadeOnce(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		r.write(kinds[i%3].Name, fmt.Sprint("r", i), "", "")
	}
	tk.OK(t, r.read().Check(t.Context(), engine.Apply, nil))
	zips := slices.DeleteFunc(r.site.Host.Requests(),
		func(path string) bool { return !strings.HasSuffix(path, ".zip") })
	tk.Equal(t, "three modules and the catalog", len(zips), 4)
}

func TestAKeyInAFileOfSettingsIsEveryMembersKey(t *testing.T) {
	r := newRig(t)
	r.site.Settings["backend-url"] = "s3://states?endpoint=http://127.0.0.1:1" // nothing opens it
	r.write("Team", "a", "", "")
	r.write("Team", "b", "", "")
	check := func(settings string) error {
		s := r.read()
		s.job.Options.BackendConfig = []string{tk.WriteFile(t, "backend.hcl", settings)}
		s.reader = deploy.NewReader(r.site.Unlocked(), s.job)
		return s.Check(t.Context(), engine.Apply, nil)
	}
	tk.OK(t, check(`profile = "ci"`))
	tk.Is(t, check(`key = "one.tfstate"`), fault.ErrInvalid, "Team/b has the same state as Team/a",
		"states/one.tfstate")
}

func TestAReferenceToTheOutsideNeverReadsItsOwnState(t *testing.T) {
	r := newRig(t)
	r.site.Settings["backend-url"] = "s3://states?endpoint=http://127.0.0.1:1"
	r.write("Team", "a", "", "owner: "+from("Team", "b", "status.outputs.title"))
	job := deploy.Job{Manifest: manifest.Input{Manifest: "env/a.yaml"}, Tool: contract.TofuTool}
	job.Options.Args = []string{"-backend-config=key=a.tfstate"}
	_, err := tk.Must(Read(t.Context(), r.site.Unlocked(), job)).RunAlone(t.Context(), engine.Apply)
	tk.Is(t, err, fault.ErrInvalid, "s3://states/a.tfstate, which is the manifest's own")
}
