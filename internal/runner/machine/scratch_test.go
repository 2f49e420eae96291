package machine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAScratchFileCanBeWrittenAndLeavesNothing(t *testing.T) {
	path, remove, err := machine.ScratchFile("events.json")
	tk.OK(t, err)
	tk.OK(t, os.WriteFile(path, []byte("secret"), 0o666))
	tk.Equal(t, "what is read back", string(tk.Must(os.ReadFile(path))), "secret")
	remove()
	tk.Equal(t, "its folder is there", machine.Exists(filepath.Dir(path)), false)
}
