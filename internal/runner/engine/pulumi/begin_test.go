//go:build unix

package pulumi

import (
	"os"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// begin starts a plan of a manifest in the folder infra, with these annotations and settings.
func begin(t *testing.T, annotations, stack string, settings ...string) (destination, error) {
	p := testproject.New(t).Project(settings...)
	path := tk.WriteFile(t, "infra/a.yaml", "kind: A\nmetadata: {annotations: {"+annotations+"}}")
	m := tk.Must(manifest.Read(t.Context(), manifest.Input{Manifest: path}, nil))
	ref := releases.Ref{Component: "a", Source: p.Sources.Get(contract.CurrentSource)}
	begun, err := New(p).Begin(t.Context(), engine.Task{
		Operation: engine.Plan, Ref: ref, Contract: contract.Current,
		Steering: m.Steering(ref.Source, contract.Annotations), ManifestDir: m.Dir,
		Options: engine.Options{Stack: stack},
	})
	if err != nil {
		return destination{}, err
	}
	return begun.(*execution).to, nil
}

const ownBackend = "pulumi.planton.dev/backend.url: 'file://state'"

func TestAManifestsBackendIsBesideIt(t *testing.T) {
	to := tk.Must(begin(t, ownBackend, "dev"))
	tk.Equal(t, "the backend", to.backend.URL, "file://"+tk.Must(os.Getwd())+"/infra/state")
	tk.Equal(t, "the stack", to.stack, workspace.Stack{Project: "a", Name: "dev"})
	tk.Equal(t, "the folder was made", machine.Exists("infra/state"), false)
}

func TestTheFlagBeatsTheManifestsBackend(t *testing.T) {
	tk.Equal(t, "the backend", tk.Must(begin(t, ownBackend, "dev", "backend-url", "s3://b")).backend.URL, "s3://b")
}

func TestNothingIsGuessed(t *testing.T) {
	_, err := begin(t, "", "dev")
	tk.Is(t, err, fault.ErrInvalid, "no backend")
	_, err = begin(t, ownBackend, "")
	tk.Is(t, err, fault.ErrInvalid, "pulumi.planton.dev/stack.fqdn in the manifest's annotations")
}

func TestADerivedStackIsAnnouncedInFull(t *testing.T) {
	site := testproject.New(t)
	task := engine.Task{Operation: engine.Plan, Ref: releases.Ref{Component: "site"}}
	task.Identity = manifest.Identity{Env: "dev", Name: "home"}
	tk.Must(New(site.Project("backend-url", "s3://b")).Place(t.Context(), task))
	tk.Contains(t, site.Notices.String(), "Using the stack organization/site/dev.home,")
}
