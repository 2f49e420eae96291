package workspace_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/workspace"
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
