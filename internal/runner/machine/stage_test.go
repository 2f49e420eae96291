package machine_test

import (
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAStageThatNobodyUsesIsRemoved(t *testing.T) {
	dir := t.TempDir()
	abandoned := tk.WriteFile(t, filepath.Join(machine.Stage(filepath.Join(dir, "a")), "file"), "")
	unlock := tk.Must(filelock.Lock(t.Context(), filepath.Join(dir, "b.lock"), nil))
	defer unlock()
	inUse := tk.WriteFile(t, filepath.Join(machine.Stage(filepath.Join(dir, "b")), "file"), "")

	machine.Stage(filepath.Join(dir, "c"))
	tk.Equal(t, "the abandoned one exists", machine.Exists(abandoned), false)
	tk.Equal(t, "the one in use exists", machine.Exists(inUse), true)
}
