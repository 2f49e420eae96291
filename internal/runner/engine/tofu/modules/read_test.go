package modules_test

import (
	"maps"
	"os"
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
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func readZip(t *testing.T, data []byte) (modules.Module, error) {
	file := cache.File{Path: tk.WriteFile(t, filepath.Join(t.TempDir(), "module.zip"), data)}
	return modules.New(testproject.New(t).Project()).Read(engine.Program{Module: file}, contract.TofuTool)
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

func TestAFolderComesWithAllThatItReadsAndWithoutItsState(t *testing.T) {
	site := testproject.New(t)
	for name, text := range map[string]string{
		"envs/prod/main.tf": `module "a" { source = "../../shared" }
output "pages" { value = fileset("${path.module}/../pages", "*") }`,
		"envs/prod/terraform.tfstate": "",
		"envs/prod/.terraform/big":    "",
		"envs/prod/.well-known/a":     "",
		"envs/prod/home/cached":       "",
		"envs/pages/index":            "",
		"envs/dev/main.tf":            "",
		"shared/main.tf":              `output "a" { value = file("${path.module}/../notes/${var.name}.txt") }`,
		"notes/a.txt":                 "",
		"elsewhere/b":                 "",
	} {
		tk.WriteFile(t, name, text)
	}
	tk.OK(t, os.Symlink("../../elsewhere", "envs/prod/linked"))
	all := modules.New(site.Project("home", "envs/prod/home"))
	m := tk.Must(all.Read(engine.Program{Dir: "envs/prod"}, contract.TofuTool))
	tk.Equal(t, "the files", names(m),
		"envs/pages/index envs/prod/.well-known/a envs/prod/linked/b envs/prod/main.tf notes/a.txt shared/main.tf")
	tk.Equal(t, "the root", m.Root, "envs/prod")
}
