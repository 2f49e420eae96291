package modules_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func readZip(t *testing.T, data []byte) (modules.Module, error) {
	file := cache.File{Path: tk.WriteFile(t, filepath.Join(t.TempDir(), "module.zip"), data)}
	return modules.Read(engine.Program{Module: file}, tofudist.TofuRegistry)
}

func names(m modules.Module) string { return strings.Join(slices.Sorted(maps.Keys(m.Files)), " ") }

func TestDamageToAnyFileOfAZipShowsAtOnce(t *testing.T) {
	sound := fakehub.Zip(map[string][]byte{"main.tf": nil, "files/data": tk.Data(1, 5000), ".terraform.lock.hcl": nil})
	tk.Equal(t, "the files", names(tk.Must(readZip(t, sound))), "files/data main.tf")

	flipped := slices.Clone(sound)
	flipped[len(flipped)/3] ^= 1
	for _, broken := range [][]byte{flipped, sound[:len(sound)/2]} {
		_, err := readZip(t, broken)
		tk.Is(t, err, artifact.ErrCorrupt, "its zip is broken")
	}
}

func TestAZipWithItsModuleInAFolderIsNoEmptyModule(t *testing.T) {
	if _, err := readZip(t, fakehub.Zip(map[string][]byte{"tf/main.tf": nil})); err == nil {
		t.Error("it was read, and would delete every resource")
	}
}

func TestAFolderComesWithItsChildrenAndWithoutItsState(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"envs/prod/main.tf":           `module "a" { source = "../../shared" }`,
		"envs/prod/terraform.tfstate": "",
		"envs/prod/.terraform/big":    "",
		"envs/dev/main.tf":            "",
		"shared/main.tf":              "",
	} {
		tk.WriteFile(t, filepath.Join(top, name), text)
	}
	m := tk.Must(modules.Read(engine.Program{Dir: filepath.Join(top, "envs", "prod")}, tofudist.TofuRegistry))
	tk.Equal(t, "the files", names(m), "envs/prod/main.tf shared/main.tf")
	tk.Equal(t, "the root", m.Root, "envs/prod")
}
