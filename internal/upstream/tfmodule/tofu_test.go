package tfmodule_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// One module asks for a provider by each constraint. init only links to them, so they need not be programs.
func TestTofuLocksWhatWeChoose(t *testing.T) {
	tofu := tk.Need(t, "tofu")
	dir, plugins := t.TempDir(), t.TempDir()
	target := tofudist.Target(platform.Host())
	var entries string
	for i, c := range choices {
		name := fmt.Sprint("p", i)
		entries += fmt.Sprintf("%s = { source = \"acme/%[1]s\", version = %q }\n", name, c.written)
		for _, version := range onOffer {
			folder := filepath.Join(plugins, tofudist.TofuRegistry, "acme", name, version, target)
			tk.WriteFile(t, filepath.Join(folder, "terraform-provider-"+name), version)
		}
	}
	tk.WriteFile(t, filepath.Join(dir, "main.tf"), requiring(entries))
	before := tk.Must(tfmodule.Read(os.DirFS(dir), ".", tofudist.TofuRegistry))

	cmd := exec.Command(tofu, "-chdir="+dir, "init", "-no-color", "-plugin-dir="+plugins)
	cmd.Env = tk.AwayFromHome(t)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	lock := string(tk.Must(os.ReadFile(filepath.Join(dir, tfmodule.LockFile))))
	after := tk.Must(tfmodule.Read(os.DirFS(dir), ".", tofudist.TofuRegistry))
	for i, need := range before.Providers {
		tk.Contains(t, lock, fmt.Sprintf("constraints = %q", need.Constraint))
		tk.Equal(t, need.Constraint, tk.Must(need.Choose(offering(onOffer...))), after.Providers[i].Locked)
	}
}
