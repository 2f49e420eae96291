package locking_test

import (
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const (
	pulumiVersion = "v3.277.0"
	filesSDK      = "github.com/pulumi/pulumi-files/sdk@v1.0.0"
)

// newSite has the kinds A and B in two releases. Both link one plugin.
func newSite(t *testing.T) *testproject.Site {
	site := testproject.New(t)
	for _, tag := range []string{"v0.3.1", "v0.3.2"} {
		for _, kind := range []string{"a", "b"} {
			site.Publish(tag, kind, fakehub.GoProgram("example.com/"+kind+"/"+tag, filesSDK))
		}
	}
	site.Hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, []byte("plugin")))
	site.PublishPulumi(pulumiVersion)
	return site
}

func manifestOf(t *testing.T, path, kind string) string {
	return tk.WriteFile(t, path, "apiVersion: example.project-planton.org/v1\nkind: "+kind)
}

func write(
	t *testing.T, site *testproject.Site, tag string, opts pins.Options, paths ...string,
) (*lockfile.Lock, error) {
	written, err := locking.Write(t.Context(), site.Unlocked("module-version", tag), paths, opts)
	if err != nil {
		return nil, err
	}
	return lockfile.Read(written[0].Path)
}

func TestALockPinsAllThatADeployRuns(t *testing.T) {
	site := newSite(t)
	one, another := manifestOf(t, "a.yaml", "A"), manifestOf(t, "b.yaml", "A")
	lock := tk.Must(write(t, site, "v0.3.1", pins.Options{}, one, another))
	tk.Equal(t, "components", len(lock.Components), 1)
	tk.Equal(t, "the plugin", lock.Plugins[0].Name, fakehub.ExamplePlugin.String())
	tk.Equal(t, "the CLI", lock.Pulumi[0].Tag, pulumiVersion)
}

func TestWritingALockIgnoresLockedWithoutChangingIt(t *testing.T) {
	p := newSite(t).Unlocked("locked", "true", "module-version", "v0.3.1")
	tk.Must(locking.Write(t.Context(), p, []string{manifestOf(t, "a.yaml", "A")}, pins.Options{}))
	tk.Equal(t, "the setting afterwards", p.Config.Locked, true)
}

func TestNothingIsWrittenUnlessAllCanBeHad(t *testing.T) {
	site := newSite(t)
	tk.WriteFile(t, "other/"+lockfile.FileName, "format: 1")
	sound, missing := manifestOf(t, "a.yaml", "A"), manifestOf(t, "other/c.yaml", "C")
	_, err := write(t, site, "v0.3.1", pins.Options{}, sound, missing)
	tk.Is(t, err, artifact.ErrAbsent)
	tk.Equal(t, "the first lock was written", machine.Exists(lockfile.FileName), false)
}

func TestAManifestThatIsNotNamedIsNotMoved(t *testing.T) {
	site := newSite(t)
	named, other := manifestOf(t, "dev/a.yaml", "A"), manifestOf(t, "prod/a.yaml", "A")
	tk.Must(write(t, site, "v0.3.1", pins.Options{}, named, other))
	_, err := write(t, site, "v0.3.2", pins.Options{}, named)
	tk.Is(t, err, artifact.ErrRefused, filepath.Clean(other)+", from v0.3.1 to v0.3.2")
}

func TestPruneKeepsWhatAnotherManifestUses(t *testing.T) {
	site := newSite(t)
	a, b := manifestOf(t, "a.yaml", "A"), manifestOf(t, "b.yaml", "B")
	tk.Must(write(t, site, "v0.3.1", pins.Options{}, a, b))
	tk.Equal(t, "while b uses it", len(tk.Must(write(t, site, "v0.3.1", pins.Options{Prune: true}, a)).Components), 2)
	manifestOf(t, b, "A")
	tk.Equal(t, "afterwards", len(tk.Must(write(t, site, "v0.3.1", pins.Options{Prune: true}, a)).Components), 1)
	tk.Contains(t, site.Notices.String(), "Dropped the component b")
}

func TestFetchInstallsAllThatIsPinned(t *testing.T) {
	site := newSite(t)
	lock := tk.Must(write(t, site, "v0.3.1", pins.Options{}, manifestOf(t, "a.yaml", "A")))
	files := tk.Must(locking.Fetch(t.Context(), site.Project("home", t.TempDir()), platform.Host()))
	tk.Equal(t, "files", len(files), len(lock.Pins(nil)))
	tk.Contains(t, site.Notices.String(), "Installed Pulumi "+pulumiVersion, "Installed resource-files-v1.0.0")
}

func TestFetchNeedsALockWithThePlatform(t *testing.T) {
	site := newSite(t)
	_, err := locking.Fetch(t.Context(), site.Project(), platform.Host())
	tk.Is(t, err, fault.ErrInvalid, "there is no planton.lock")
	tk.Must(write(t, site, "v0.3.1", pins.Options{}, manifestOf(t, "a.yaml", "A")))
	_, err = locking.Fetch(t.Context(), site.Project(), platform.Platform{OS: "windows", Arch: "arm64"})
	tk.Is(t, err, artifact.ErrRefused, "planton lock --platform windows/arm64")
}
