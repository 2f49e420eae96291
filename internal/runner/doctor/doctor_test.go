package doctor_test

import (
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/doctor"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func check(t *testing.T, p *project.Project, name string) (string, error) {
	i := slices.IndexFunc(doctor.Checks, func(c doctor.Check) bool { return c.Name == name })
	return doctor.Checks[i].Run(t.Context(), p)
}

func TestASoundMachinePassesEveryCheck(t *testing.T) {
	site := testproject.New(t)
	testmirror.Start(t, site)
	site.PublishPulumi("v3.277.0")
	site.Host.PublishComponent("v0.6.30", "a", fakehub.Gzip(fakehub.GoProgram("example.com/a")))
	p := site.Unlocked("backend-url", "file://./state")
	for _, c := range doctor.Checks {
		if _, err := c.Run(t.Context(), p); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
	tk.Equal(t, "the state's folder was made", machine.Exists("state"), false)
}

func TestABrokenLockFailsOnlyItsOwnCheck(t *testing.T) {
	p := testproject.New(t).Unlocked()
	tk.WriteFile(t, lockfile.FileName, "format: 9")
	_, err := check(t, p, "lock")
	tk.Is(t, err, fault.ErrInvalid, "format 9")
	_, err = check(t, p, "installed")
	tk.OK(t, err)
}

func TestADamagedCacheIsReportedAndLeft(t *testing.T) {
	site := testproject.New(t)
	p := site.Unlocked()
	f := tk.Must(p.Fetcher.Named(t.Context(), site.Publish("v0.3.1", "a", []byte("program"))))
	tk.WriteFile(t, f.Path, "damaged")
	_, err := check(t, p, "cache")
	tk.Is(t, err, artifact.ErrCorrupt, "Fix: run 'planton cache prune --all'")
	tk.Equal(t, "the file", testproject.Read(f.Path), "damaged")
}

func TestAnUnknownTokenIsReported(t *testing.T) {
	site := testproject.New(t)
	testmirror.Start(t, site)
	_, err := check(t, site.Unlocked("token", "unknown"), "token")
	if err == nil {
		t.Fatal("the check passed")
	}
	tk.Contains(t, err.Error(), "Fix: set PLANTON_TOKEN")
}
