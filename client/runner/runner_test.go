package runner_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const site = `apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata: {name: a}
spec: {directory: /srv}
`

func newClient(t *testing.T) (*client.Client, runner.Job) {
	s := testproject.New(t)
	program := generation.Current.Embed(fakehub.GoProgram("example.com/a"))
	s.Host.PublishComponent("v0.6.30", "localsite", fakehub.Gzip(program))
	s.Settings["module-version"] = "v0.6.30"
	s.Settings["backend-url"] = "file://state"
	c := tk.Must(client.New(client.Config{Settings: s.Settings}))
	return c, runner.Job{Manifest: tk.WriteFile(t, "site.yaml", site)}
}

func TestLoadAppliesSetAndDefaults(t *testing.T) {
	c, job := newClient(t)
	job.Set = []string{"spec.maxAge=5"}
	tk.Contains(t, string(tk.Must(runner.Load(t.Context(), c, job))), `"maxAge":5`, `"title":"Hello from planton"`)
}

func TestValidateChecksTheRules(t *testing.T) {
	c, job := newClient(t)
	tk.OK(t, runner.Validate(t.Context(), c, job))
	job.Set = []string{"spec.directory=relative"}
	tk.Is(t, runner.Validate(t.Context(), c, job), fault.ErrInvalid, "must be an absolute path")
}

func TestAnUnknownOperationIsInvalid(t *testing.T) {
	c, job := newClient(t)
	tk.Is(t, runner.Run(t.Context(), c, "upp", job), fault.ErrInvalid, `"upp" is not an operation`)
}
