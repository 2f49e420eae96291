package workspace_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func open(t *testing.T, parent, id string) *workspace.Workspace {
	spec := workspace.Spec{Kind: "site", Name: "../a", ID: id, Root: "."}
	return tk.Must(workspace.Open(t.Context(), parent, spec, func() { t.Error("it had to wait") }))
}

func TestEachStateHasAWorkspaceAndOneRunInIt(t *testing.T) {
	parent := t.TempDir()
	first, other := open(t, parent, "a"), open(t, parent, "b")
	defer first.Close()
	defer other.Close()
	if first.Dir == other.Dir || !strings.HasPrefix(first.Dir, filepath.Join(parent, "site")) {
		t.Errorf("the folders are %s and %s", first.Dir, other.Dir)
	}

	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	_, err := workspace.Open(ctx, parent, workspace.Spec{Kind: "site", Name: "../a", ID: "a", Root: "."}, giveUp)
	tk.Is(t, err, context.Canceled)
}

func TestOnlyWhatResourcesWroteOutlastsARun(t *testing.T) {
	parent := t.TempDir()
	killed := open(t, parent, "a")
	tk.OK(t, killed.Place(map[string]modules.File{"old.tf": {}, "child/old.tf": {}, "a.auto.tfvars": {}}))
	tk.OK(t, killed.Override("credentials", []byte("# a role")))
	tk.WriteFile(t, filepath.Join(killed.Dir, "written.txt"), "")
	killed.Keep()
	killed.Close()

	next := open(t, parent, "a")
	tk.OK(t, next.Place(map[string]modules.File{"new.tf": {}}))
	tk.Equal(t, "during the run", testproject.FilesIn(next.Dir), "new.tf written.txt")
	next.Close()
	tk.Equal(t, "after it", testproject.FilesIn(next.Dir), "written.txt")
}

func TestPruningSparesWhatIsInUseOrNotSaved(t *testing.T) {
	parent := t.TempDir()
	idle, unsaved, busy := open(t, parent, "a"), open(t, parent, "b"), open(t, parent, "c")
	defer busy.Close()
	tk.WriteFile(t, filepath.Join(unsaved.Dir, "errored.tfstate"), "{}")
	idle.Close()
	unsaved.Close()

	tk.OK(t, workspace.Prune(parent, time.Hour))
	tk.Equal(t, "a recent one stays", machine.Exists(idle.Dir), true)
	tk.OK(t, workspace.Prune(parent, 0))
	tk.Equal(t, "an idle one stays", machine.Exists(idle.Dir), false)
	tk.Equal(t, "one with a state stays", machine.Exists(unsaved.Dir), true)
	tk.Equal(t, "one in use stays", machine.Exists(busy.Dir), true)
}
