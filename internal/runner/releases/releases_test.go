package releases_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

const (
	first   = contract.FirstSource
	current = contract.CurrentSource
)

func lockAt(t *testing.T, src, tag string) {
	file := lockfile.File{Platform: "linux/amd64", Asset: "pulumi-a_linux_amd64.gz", Digest: verify.Bytes(nil).Digest}
	entry := lockfile.Entry{Name: "a", Source: src, Tag: tag, Files: []lockfile.File{file}}
	tk.OK(t, (&lockfile.Lock{Components: []lockfile.Entry{entry}}).Write(lockfile.FileName))
}

func chosen(t *testing.T, p *project.Project, apiVersion string) string {
	t.Helper()
	ref, err := p.Releases.Choose(t.Context(), "A", apiVersion)
	tk.OK(t, err)
	return ref.Source.Name + " " + ref.Tag
}

func TestWhatNamesAVersionFromWeakestToStrongest(t *testing.T) {
	site := testproject.New(t)
	const apiVersion = "tools.acme.example/v1"
	site.Configure("sources: [{name: acme/tools, domain: acme.example, default-version: source}]")
	tk.Equal(t, "the source", chosen(t, site.Project(), apiVersion), "acme/tools source")
	t.Setenv("PLANTON_MODULE_VERSION", "variable")
	tk.Equal(t, "a variable", chosen(t, site.Project(), apiVersion), "acme/tools variable")
	lockAt(t, "acme/tools", "lock")
	tk.Equal(t, "the lock", chosen(t, site.Project(), apiVersion), "acme/tools lock")
	tk.Equal(t, "the flag", chosen(t, site.Project("module-version", "flag"), apiVersion), "acme/tools flag")
}

func TestWithNoAPIVersionTheLockNamesTheSource(t *testing.T) {
	site := testproject.New(t)
	lockAt(t, "acme/tools", "v1")
	tk.Equal(t, "the release", chosen(t, site.Project(), ""), "acme/tools v1")
}

func TestLatestIsTodaysSourcesIfItHasOne(t *testing.T) {
	site := testproject.New(t)
	site.Publish("v0.3.26", "a", []byte("old"))
	tk.Equal(t, "with only the first", chosen(t, site.Project("module-version", "latest"), ""), first+" v0.3.26")
	site.Host.PublishComponent("v0.6.30", "a", fakehub.Gzip([]byte("new")))
	tk.Equal(t, "with both", chosen(t, site.Project("module-version", "latest"), ""), current+" v0.6.30")
}

func TestAnOutageLeadsToAnOlderSourceOnlyForAFetch(t *testing.T) {
	site := testproject.New(t)
	site.Publish("v0.3.26", "a", []byte("old"))
	site.Host.Fail(http.StatusForbidden)
	chooser := site.Project("module-version", "latest").Releases
	_, err := chooser.Choose(t.Context(), "A", "")
	tk.Is(t, err, artifact.ErrUnavailable, "pass --source "+first)
	tk.Equal(t, "the source to fetch from", tk.Must(chooser.ChooseToFetch(t.Context(), "", "A")).Source.Name, first)
}

func TestWhatCannotBeChosen(t *testing.T) {
	site := testproject.New(t)
	_, err := site.Project("module-version", "../v1").Releases.Choose(t.Context(), "A", "")
	tk.Is(t, err, fault.ErrInvalid, "is not a tag")
	_, err = site.Project().Releases.Choose(t.Context(), "A/B", "")
	tk.Is(t, err, fault.ErrInvalid, "is not a kind")
	_, err = site.Project("source", "nowhere").Releases.Choose(t.Context(), "A", "")
	tk.Is(t, err, fault.ErrInvalid, `there is no source "nowhere"`)
}

func TestAPlainKubernetesObjectIsRefusedOnlyByUpstreamsSources(t *testing.T) {
	site := testproject.New(t)
	tk.Is(t, site.Project().Releases.CheckKind("Deployment", "apps/v1"), fault.ErrInvalid, "KubernetesManifest")
	tk.OK(t, site.Project("source", "acme/tools").Releases.CheckKind("Deployment", "apps/v1"))
}

func releaseOfTwo(t *testing.T) (*releases.Releases, releases.Ref) {
	site := testproject.New(t)
	site.Host.PutModule("v0.6.30", "tofuonly", fakehub.Zip(map[string][]byte{"main.tf": nil}))
	site.Host.PublishComponent("v0.6.30", "awsbucket", fakehub.Gzip([]byte("program")))
	chooser := site.Project().Releases
	return chooser, tk.Must(chooser.ChooseRelease(t.Context()))
}

func TestKindsAreListedWithTheirEngines(t *testing.T) {
	chooser, ref := releaseOfTwo(t)
	want := fmt.Sprintf("[{awsbucket [pulumi] [%s]} {tofuonly [terraform] []}]", platform.Host())
	tk.Equal(t, "the kinds", fmt.Sprint(tk.Must(chooser.Kinds(t.Context(), ref))), want)
}

func TestAnAbsenceIsExplained(t *testing.T) {
	chooser, ref := releaseOfTwo(t)
	for component, want := range map[string]string{
		"awsbukcet": `did you mean "awsbucket"?`,
		"tofuonly":  "it has only a Terraform module",
		"awsbucket": "it is published for " + platform.Host().String(),
	} {
		ref.Component = component
		tk.Is(t, chooser.ExplainAbsence(t.Context(), ref, fault.Absent("none")), artifact.ErrAbsent, want)
	}
}
