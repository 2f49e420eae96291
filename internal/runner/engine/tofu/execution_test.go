//go:build unix

package tofu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// fakeTofu notes each command, and fails one if there is a file of its name in $CALLS.
const fakeTofu = `#!/bin/sh
[ "$1" = version ] && echo 'OpenTofu v1.11.5' && exit
echo "$1 data=$TF_DATA_DIR token=$PLANTON_TOKEN" >> "$CALLS/log"
[ "$1" = init ] && /bin/mkdir -p .terraform && echo "$@" > .terraform/terraform.tfstate
[ -e "$CALLS/unsaved" ] && echo state > errored.tfstate
[ "$1" = plan ] && [ -e "$CALLS/race" ] && /bin/cat "$CALLS/race" >&2 && /bin/rm "$CALLS/race" && exit 1
[ -e "$CALLS/$1.out" ] && /bin/cat "$CALLS/$1.out"
[ ! -e "$CALLS/$1" ]
`

// rig runs the engine on a module of the user's, with a stand-in for the CLI. Tests with the real one are in e2e.
type rig struct {
	*testing.T
	site  *testproject.Site
	calls string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, site: testproject.New(t), calls: t.TempDir()}
	t.Setenv("CALLS", r.calls)
	tk.OK(t, os.Chmod(tk.WriteFile(t, filepath.Join(os.Getenv("PATH"), "tofu"), fakeTofu), 0o755))
	tk.WriteFile(t, "module/main.tf", `resource "random_pet" "a" {}`)
	tk.WriteFile(t, "app.yaml", "{apiVersion: acme.example/v1, kind: Pet, metadata: {name: a}}")
	r.site.Registry.Publish("hashicorp/random", "3.0.0")
	r.site.Settings["backend-url"] = "file://state"
	return r
}

// plan returns the commands that were run.
func (r *rig) plan(options engine.Options) (string, error) {
	return r.perform(engine.Task{Operation: engine.Plan, Options: options})
}

// perform takes the task's operation, its options, and what it is missing.
func (r *rig) perform(task engine.Task) (string, error) {
	p := r.site.Project()
	m := tk.Must(manifest.Read(r.Context(), manifest.Input{Manifest: "app.yaml"}, nil))
	built := tk.Must(m.Build(manifest.Recipe{}))
	x, err := New(p).Begin(r.Context(), engine.Task{
		Operation: task.Operation, Ref: releases.Ref{Component: "pet", Tool: contract.TofuTool}, ModuleDir: "module",
		Identity: m.Identity(), Input: built.Input, Target: built.Target, Options: task.Options,
		Missing: task.Missing, Steering: m.Steering(source.Source{}, contract.Labels),
	})
	if err != nil {
		return "", err
	}
	defer x.Close()
	for _, need := range x.Needs() {
		tk.OK(r, need(r.Context()))
	}
	log := tk.WriteFile(r, filepath.Join(r.calls, "log"), "")
	err = x.Prepare(r.Context())
	if err == nil {
		err = x.Run(r.Context())
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(testproject.Read(log), " data= token=", "")), " "), err
}

func (r *rig) inWorkspace(name string) []string {
	return tk.Must(filepath.Glob(filepath.Join(r.site.Settings["home"], "tofu/workspaces/pet/*/module", name)))
}

func TestInitRunsOnlyWhenSomethingHasChanged(t *testing.T) {
	r := newRig(t)
	t.Setenv("TF_DATA_DIR", "elsewhere")
	t.Setenv("PLANTON_TOKEN", "the-mirrors")
	tk.Equal(t, "cold", tk.Must(r.plan(engine.Options{})), "init plan")
	tk.Equal(t, "warm", tk.Must(r.plan(engine.Options{})), "plan")
	tk.Equal(t, "when asked", tk.Must(r.plan(engine.Options{Reconfigure: true})), "init plan")

	tk.WriteFile(t, "module/more.tf", "")
	tk.Equal(t, "with another module", tk.Must(r.plan(engine.Options{})), "init plan")
	r.site.Registry.Publish("hashicorp/random", "3.1.0")
	tk.Equal(t, "with a newer provider on offer", tk.Must(r.plan(engine.Options{})), "plan")
	tk.Equal(t, "when that is asked for", tk.Must(r.plan(engine.Options{Upgrade: true})), "init plan")

	failing := tk.WriteFile(t, filepath.Join(r.calls, "plan"), "")
	if _, err := r.plan(engine.Options{}); err == nil {
		t.Fatal("the plan did not fail")
	}
	tk.OK(t, os.Remove(failing))
	tk.Equal(t, "after a failure", tk.Must(r.plan(engine.Options{})), "init plan")
}

func TestABackendsPasswordIsNotLeftInTheWorkspace(t *testing.T) {
	r := newRig(t)
	r.site.Settings["backend-url"] = "s3://states?endpoint=http://127.0.0.1:1" // the stand-in for tofu asks nobody
	tk.Must(r.plan(engine.Options{}))
	tk.Equal(t, "files of plain settings", len(r.inWorkspace(".terraform/terraform.tfstate")), 1)
	tk.Must(r.plan(engine.Options{BackendConfig: []string{"password=hunter2"}}))
	tk.Equal(t, "files of the user's settings", len(r.inWorkspace(".terraform/terraform.tfstate")), 0)
	tk.Equal(t, "files of the module", len(r.inWorkspace("*.tf")), 0)
}

func TestAStateThatWasNotSavedStopsEveryRun(t *testing.T) {
	r := newRig(t)
	tk.Must(r.plan(engine.Options{}))
	tk.WriteFile(t, filepath.Join(r.calls, "plan"), "")
	tk.WriteFile(t, filepath.Join(r.calls, "unsaved"), "")
	if _, err := r.plan(engine.Options{}); err == nil {
		t.Fatal("the run did not fail")
	}
	tk.Contains(t, r.site.Notices.String(), "The state was not saved", "state push errored.tfstate")

	calls, err := r.plan(engine.Options{})
	tk.Is(t, err, artifact.ErrRefused, "state push errored.tfstate")
	tk.Equal(t, "the commands", calls, "")
	tk.Equal(t, "files that name the backend", len(r.inWorkspace("*_override.tf")), 1)
}

func TestALockThatWentAwayIsTriedAgain(t *testing.T) {
	r := newRig(t)
	const complaint = "Error: Error acquiring the state lock\n\n* PutObject, 412,\nPreconditionFailed: At least\n" +
		"* GetObject, 404, NoSuchKey: \n"
	tk.WriteFile(t, filepath.Join(r.calls, "race"), complaint)
	tk.Equal(t, "with a wait", tk.Must(r.plan(engine.Options{LockTimeout: time.Minute})), "init plan plan")
	tk.WriteFile(t, filepath.Join(r.calls, "race"), complaint)
	calls, err := r.plan(engine.Options{})
	tk.Equal(t, "with none", calls, "plan")
	tk.Contains(t, engine.CauseOf(err), "--lock-timeout would wait", "just released it")
}

func TestARefreshLeavesAnEmptiedStateAlone(t *testing.T) {
	r := newRig(t)
	r.site.Settings["backend-url"] = "s3://states?endpoint=http://127.0.0.1:1" // the stand-in for tofu asks nobody
	tk.WriteFile(t, filepath.Join(r.calls, "state.out"), `{"lineage": "a", "resources": []}`)
	tk.WriteFile(t, filepath.Join(r.calls, "output.out"), `{}`)
	calls, err := r.perform(engine.Task{Operation: engine.Refresh})
	tk.Is(t, err, engine.ErrNoState, "is empty")
	tk.Equal(t, "it was refreshed", strings.Contains(calls, "refresh"), false)
	tk.WriteFile(t, filepath.Join(r.calls, "output.out"), `{"a": {"value": 1}}`)
	tk.Contains(t, tk.Must(r.perform(engine.Task{Operation: engine.Refresh})), "refresh")
}

func TestADestroyThatLacksAValueNamesTheWayOn(t *testing.T) {
	r := newRig(t)
	r.site.Settings["backend-url"] = "s3://states?endpoint=http://127.0.0.1:1" // the stand-in for tofu asks nobody
	_, err := r.perform(engine.Task{Operation: engine.Destroy, Missing: fault.Invalid("PW is not set")})
	tk.Is(t, err, fault.ErrInvalid, "PW is not set", "planton destroy --stack default/pet/a.tfstate --backend-url")

	r.site.Settings["backend-url"] = "file://state"
	tk.WriteFile(t, "state/default/pet/a.tfstate", "{}")
	_, err = r.perform(engine.Task{Operation: engine.Destroy, Missing: fault.Invalid("PW is not set")})
	tk.Is(t, err, fault.ErrInvalid, "/state/default/pet/a.tfstate --backend-type local")
}
