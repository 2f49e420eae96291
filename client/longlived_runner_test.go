package client_test

import (
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestARunAsksAgainAfterAFirstError(t *testing.T) {
	mirror := newScriptedMirror(t, failing)
	c := warmClient(t, mirror.url)
	job := runner.Job{Manifest: tk.WriteFile(t, filepath.Join(t.TempDir(), "a.yaml"), "kind: A")}
	tk.Is(t, runner.Run(t.Context(), c, runner.Plan, job), artifact.ErrUnavailable)
	mirror.become(blocking)
	tk.Is(t, runner.Run(t.Context(), c, runner.Plan, job), artifact.ErrRefused, "it bites")
}
