package project_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func TestALockAppliesToOneViewOfACommand(t *testing.T) {
	site := testproject.New(t)
	tk.WriteFile(t, "team/planton.lock", "format: 1")
	p := site.Unlocked()
	locked := tk.Must(p.UnderLockOf("team"))
	tk.Equal(t, "the view has a lock", locked.Pins.HasFile(), true)
	tk.Equal(t, "its releases obey that lock", locked.Releases.Pins, locked.Pins)
	tk.Equal(t, "the command has a lock", p.Pins.HasFile(), false)
	tk.Equal(t, "both ask the mirror as one", locked.Sources, p.Sources)
}

func TestLockedHoldsEvenWithNoLock(t *testing.T) {
	p := testproject.New(t).Unlocked("locked", "true")
	tk.Is(t, p.Pins.AllowUnpinned("it", ""), artifact.ErrRefused)
}

func TestABadSettingStopsTheConnection(t *testing.T) {
	site := testproject.New(t)
	site.Settings["defaults"] = "some"
	_, err := project.Connect(site.Settings, report.Reporter{})
	tk.Is(t, err, fault.ErrInvalid, "defaults")
}

func TestEachFolderHasItsOwnSettings(t *testing.T) {
	site := testproject.New(t)
	tk.WriteFile(t, "planton.yaml", "module-version: v1\ntofu-version: v1.11.5")
	tk.WriteFile(t, "prod/planton.yaml", "module-version: v2")
	here := tk.Must(site.Unlocked().UnderLockOf(""))
	prod := tk.Must(here.UnderLockOf("prod/eu"))
	tk.Equal(t, "the nearest file", prod.Releases.Config.ModuleVersion, "v2")
	tk.Equal(t, "what only a farther file says", prod.Config.TofuVersion, "")
	tk.Equal(t, "two files make one scope", here.ScopeOf("prod") == here.ScopeOf("dev"), false)
	tk.Equal(t, "the scope of one file", here.ScopeOf("prod"), here.ScopeOf("prod/eu"))
	tk.Equal(t, "outside the checkout", tk.Must(prod.UnderLockOf(t.TempDir())).Config.ModuleVersion, "v1")
}

func TestACommandReadsEachFileOnce(t *testing.T) {
	site := testproject.New(t)
	tk.WriteFile(t, "planton.yaml", "module-version: v1")
	tk.WriteFile(t, "planton.lock", "format: 1")
	p := site.Unlocked()
	a, b := tk.Must(p.UnderLockOf("a")), tk.Must(p.UnderLockOf("b"))
	tk.Equal(t, "the settings", a.Config, b.Config)
	tk.Equal(t, "the lock", a.Pins, b.Pins)
}
