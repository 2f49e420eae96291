package providers_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func random(constraint string) tfmodule.Requirement {
	return tfmodule.Requirement{
		Provider: tk.Must(tofudist.ParseProvider("random", tofudist.TofuRegistry)), Constraint: constraint,
	}
}

func install(t *testing.T, site *testproject.Site, need tfmodule.Requirement) providers.Installed {
	all := providers.New(site.Project())
	version := tk.Must(all.Choose(t.Context(), providers.Question{Need: need}))
	provider := tk.Must(all.Ensure(t.Context(), need, version))
	provider.Release()
	return provider
}

func TestOneModulesOldVersionDoesNotBecomeAnothers(t *testing.T) {
	site := testproject.New(t)
	site.Registry.Publish("hashicorp/random", "2.0.0")
	site.Registry.Publish("hashicorp/random", "3.0.0")
	tk.Equal(t, "the exact one", install(t, site, random("2.0.0")).Package.Version, "2.0.0")
	tk.Equal(t, "the floating one", install(t, site, random(">= 2.0.0")).Package.Version, "3.0.0")

	site.Registry.Requests()
	tk.Equal(t, "the floating one again", install(t, site, random(">= 2.0.0")).Package.Version, "3.0.0")
	tk.Equal(t, "requests", len(site.Registry.Requests()), 0)
}

func TestAProviderRunsAndIsMended(t *testing.T) {
	site := testproject.New(t)
	published := site.Registry.Publish("hashicorp/random", "3.0.0")
	provider := install(t, site, random(""))
	tk.Equal(t, "the hash", provider.H1, tofudist.FilesHash(published.Tree()))
	program := tk.Must(filepath.Glob(filepath.Join(provider.Dir, "terraform-provider-*")))[0]
	sound := testproject.Read(program)

	for name, damage := range map[string]func(){
		"a changed byte": func() { tk.WriteFile(t, program, "X"+sound[1:]) },
		"a lost mode":    func() { tk.OK(t, os.Chmod(program, 0o644)) },
		"a lost file":    func() { tk.OK(t, os.Remove(program)) },
		"a lost record":  func() { installed.Folder{Dir: provider.Dir}.Forget() },
	} {
		damage()
		tk.Equal(t, "the hash after "+name, install(t, site, random("")).H1, provider.H1)
		tk.Equal(t, "the program after "+name, testproject.Read(program), sound)
		if runtime.GOOS != "windows" {
			tk.Equal(t, "its mode after "+name, tk.Must(os.Stat(program)).Mode().Perm(), 0o755)
		}
	}
}

func TestAZipWithoutItsProgramIsNotInstalled(t *testing.T) {
	site := testproject.New(t)
	site.Registry.PublishFiles("hashicorp/random", "3.0.0", map[string][]byte{"terraform-provider-other": {1}})
	all := providers.New(site.Project())
	_, err := all.Ensure(t.Context(), random(""), "3.0.0")
	tk.Is(t, err, artifact.ErrCorrupt, "does not hold its program")
	tk.Equal(t, "installed", len(all.Dirs()), 0)
}

func TestARunningProviderIsNotPruned(t *testing.T) {
	site := testproject.New(t)
	site.Registry.Publish("hashicorp/random", "3.0.0")
	provider := tk.Must(providers.New(site.Project()).Ensure(t.Context(), random(""), "3.0.0"))
	tk.Equal(t, "pruned while it runs", tk.Must(installed.Prune(provider.Dir)), false)
	provider.Release()
	tk.Equal(t, "pruned afterwards", tk.Must(installed.Prune(provider.Dir)), true)
}

func TestTheNextVersionComesAsADelta(t *testing.T) {
	site := testproject.New(t)
	testmirror.Start(t, site)
	program := tk.Data(1, 300_000)
	for version, data := range map[string][]byte{"3.0.0": program, "3.1.0": tk.Edited(program, 1)} {
		files := map[string][]byte{"terraform-provider-random_v" + version: data}
		site.Registry.PublishFiles("hashicorp/random", version, files)
	}
	install(t, site, random("3.0.0"))
	install(t, site, random("3.1.0"))
	tk.Contains(t, site.Notices.String(), "with deltas from 3.0.0")
}
