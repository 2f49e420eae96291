//go:build unix

package backend_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func find(t *testing.T, p *project.Project) (backend.Backend, error) {
	return backend.Finder{Config: p.Config, CLI: pulumicli.New(p)}.Find(t.Context(), "module")
}

func TestWhatNamesABackendFromWeakestToStrongest(t *testing.T) {
	site := testproject.New(t)
	is := func(what, want string, flags ...string) {
		t.Helper()
		tk.Equal(t, what, tk.Must(find(t, site.Project(flags...))).URL, want)
	}
	_, err := find(t, site.Project())
	tk.Is(t, err, fault.ErrInvalid, "no backend")

	t.Setenv("PULUMI_ACCESS_TOKEN", "token")
	is("a token", "https://api.pulumi.com")
	tk.WriteFile(t, filepath.Join(pulumicli.Home(), "credentials.json"), `{"current": "s3://login"}`)
	is("the login", "s3://login")
	tk.WriteFile(t, "module/Pulumi.yaml", "backend: {url: 'file://state'}")
	is("the project", "file://"+tk.Must(os.Getwd())+"/module/state")
	site.Configure("backend-url: s3://file")
	is("planton's file", "s3://file")
	t.Setenv("PULUMI_BACKEND_URL", "s3://pulumi")
	is("Pulumi's variable", "s3://pulumi")
	t.Setenv("PLANTON_BACKEND_URL", "s3://planton")
	is("planton's variable", "s3://planton")
	is("the flag", "s3://flag", "backend-url", "s3://flag")
}

func TestOnlyARelativeFolderIsAnchored(t *testing.T) {
	for url, want := range map[string]string{
		"file://state?no_tmp_dir=1": "file:///infra/state?no_tmp_dir=1",
		"file://../state":           "file:///state",
		"file:///var/state":         "file:///var/state",
		"file://~/state":            "file://~/state",
		"s3://bucket/state":         "s3://bucket/state",
	} {
		tk.Equal(t, url, tk.Must(backend.Backend{URL: url}.Anchored("/infra")).URL, want)
	}
}

func TestABackendPrintsWithoutItsPassword(t *testing.T) {
	tk.Lacks(t, backend.Backend{URL: "postgres://me:hunter2@db/state"}.String(), "hunter2")
}
