package programs_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/programs"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func get(t *testing.T, p *project.Project, moduleDir string) (engine.Program, error) {
	ref := tk.Must(p.Releases.Choose(t.Context(), "A", "example.project-planton.org/v1"))
	return programs.New(p).Get(t.Context(), ref, moduleDir)
}

func TestAProgramIsKeptFromPruneUntilItIsClosed(t *testing.T) {
	site := testproject.New(t)
	site.Publish("v0.3.1", "a", []byte("program"))
	p := site.Project("module-version", "v0.3.1")
	program := tk.Must(get(t, p, ""))
	tk.Equal(t, "pruned while it is open", len(tk.Must(p.Cache.Prune(0))), 0)
	program.Close()
	tk.Equal(t, "pruned afterwards", len(tk.Must(p.Cache.Prune(0))), 1)
}

const triedGit = "Building from source failed too"

func TestAMissingBinaryLeadsToGit(t *testing.T) {
	site := testproject.New(t) // which has no git
	_, err := get(t, site.Project("module-version", "v0.3.1"), "")
	tk.Is(t, err, artifact.ErrAbsent, triedGit)
	_, err = get(t, site.Project("module-version", "v0.3.1", "source-fallback", "false"), "")
	tk.Is(t, err, artifact.ErrAbsent, "pass --source-fallback")
}

func TestADamagedBinaryDoesNotLeadToGit(t *testing.T) {
	site := testproject.New(t)
	site.Hub.PutComponent("v0.3.1", "a", []byte("no gzip"))
	_, err := get(t, site.Project("module-version", "v0.3.1"), "")
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Lacks(t, err.Error(), triedGit)
}

func TestLockedRefusesWhatNoLockCanPin(t *testing.T) {
	site := testproject.New(t)
	tk.WriteFile(t, lockfile.FileName, "format: 1")
	p := site.Project("module-version", "v0.3.1", "locked", "true")
	_, err := get(t, p, "")
	tk.Is(t, err, artifact.ErrRefused, "planton lock -f MANIFEST --module-version v0.3.1")
	_, err = get(t, p, "module")
	tk.Is(t, err, artifact.ErrRefused, "--module-dir")
}

func TestAModuleInAnotherLanguageIsNotBuilt(t *testing.T) {
	p := testproject.New(t).Project()
	_, err := get(t, p, "module")
	tk.Is(t, err, fault.ErrInvalid, "no Pulumi.yaml and no Go program")
	tk.WriteFile(t, "module/Pulumi.yaml", "runtime: {name: nodejs}")
	program := tk.Must(get(t, p, "module"))
	defer program.Close()
	tk.Equal(t, "the binary", program.Binary.Path, "")
	tk.Contains(t, program.Dir, "module")
}
