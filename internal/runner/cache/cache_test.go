package cache_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var (
	program = tk.Name("acme/tools/flagd/v1/pulumi-a_linux_amd64.gz")
	archive = tk.Name("acme/tools/v1/plugin.tar.gz")
)

const day = 24 * time.Hour

func newCache(t *testing.T) *cache.Cache {
	return &cache.Cache{Dir: t.TempDir(), Clock: &clock.Clock{}}
}

func put(t *testing.T, c *cache.Cache, name artifact.Name, text string) cache.File {
	t.Helper()
	_, err := c.Install(name, func(w io.Writer) (artifact.Record, error) {
		_, err := io.WriteString(w, text)
		return artifact.Record{Name: name, Content: verify.Bytes([]byte(text))}, err
	})
	tk.OK(t, err)
	f, ok := c.Lookup(name)
	tk.Equal(t, "found after it was installed", ok, true)
	return f
}

func TestWhereFilesAreKept(t *testing.T) {
	c := newCache(t)
	for name, want := range map[artifact.Name]string{
		program: "binaries/flagd~v1/acme+tools/pulumi-a_linux_amd64",
		archive: "archives/v1/acme+tools/plugin.tar.gz",
	} {
		tk.Equal(t, name.String(), put(t, c, name, "x").Path, filepath.Join(c.Dir, want))
	}
}

func TestAFailedInstallLeavesTheEarlierFile(t *testing.T) {
	c := newCache(t)
	before := put(t, c, program, "sound")
	_, err := c.Install(program, func(w io.Writer) (artifact.Record, error) {
		_, _ = io.WriteString(w, "half")
		return artifact.Record{}, syscall.ENOSPC
	})
	tk.Is(t, err, syscall.ENOSPC, "planton cache prune")
	tk.OK(t, before.Check())
}

func TestDamageIsFound(t *testing.T) {
	f := put(t, newCache(t), program, "sound")
	tk.WriteFile(t, f.Path, "sOund")
	tk.Is(t, f.Check(), artifact.ErrCorrupt, "is damaged")
	tk.OK(t, os.Remove(f.Path))
	tk.Is(t, f.Check(), artifact.ErrCorrupt, "is damaged")
}

func TestAFileWithNoUsableReceiptIsNotHeld(t *testing.T) {
	for _, receipt := range []string{"", "{", `{"format": 2, "record": {"name": "` + program.String() + `"}}`} {
		c := newCache(t)
		tk.WriteFile(t, put(t, c, program, "x").Path+".record.json", receipt)
		tk.Equal(t, "files beside the receipt "+receipt, len(c.List()), 0)
	}
}

func TestTouchGivesBackTheExecuteBit(t *testing.T) {
	if runtime.GOOS == "windows" {
		tk.Skip(t, "files have no such bit here")
	}
	c := newCache(t)
	f := put(t, c, program, "x")
	tk.OK(t, os.Chmod(f.Path, 0o644))
	c.Touch(f)
	tk.Equal(t, "the mode", tk.Must(os.Stat(f.Path)).Mode(), 0o755)
}

func TestAUseWithinTheHourCostsNoWrite(t *testing.T) {
	c := newCache(t)
	f := put(t, c, program, "x")
	c.Clock.Advance(50 * time.Minute)
	c.Touch(f)
	after, _ := c.Lookup(program)
	tk.Equal(t, "when it was used", after.Used, f.Used)
}

func TestPruneRemovesWhatWasNotUsed(t *testing.T) {
	c := newCache(t)
	used := put(t, c, program, "x")
	put(t, c, archive, "y")
	c.Clock.Advance(29 * day)
	tk.Equal(t, "removed after 29 days", len(tk.Must(c.Prune(30*day))), 0)
	c.Touch(used)
	c.Clock.Advance(2 * day)
	removed := tk.Must(c.Prune(30 * day))
	tk.Equal(t, "removed after 31 days", len(removed), 1)
	tk.Equal(t, "its name", removed[0].Name, archive)
	tk.OK(t, used.Check())
}

func TestPruneKeepsWhatIsInUse(t *testing.T) {
	c := newCache(t)
	put(t, c, program, "x")
	build := tk.WriteFile(t, filepath.Join(c.BuildsDir(), "a-1234"), "")
	c.Clock.Advance(day)
	release, releaseBuilds := c.Hold(t.Context(), program), c.HoldBuilds(t.Context())
	tk.Equal(t, "removed while held", len(tk.Must(c.Prune(0))), 0)
	tk.Equal(t, "the build is kept", machine.Exists(build), true)
	release()
	releaseBuilds()
	tk.Equal(t, "removed afterwards", len(tk.Must(c.Prune(0))), 1)
	tk.Equal(t, "the build is kept afterwards", machine.Exists(build), false)
}

func TestPruneLeavesADownloadThatIsStillGoing(t *testing.T) {
	c := newCache(t)
	going := tk.WriteFile(t, filepath.Join(c.IncomingDir(program), "data"), "")
	abandoned := tk.WriteFile(t, filepath.Join(c.IncomingDir(archive), "data"), "")
	defer tk.Must(c.Lock(t.Context(), program))()
	tk.Must(c.Prune(day))
	tk.Equal(t, "the one that is going is kept", machine.Exists(going), true)
	_, err := os.Stat(abandoned)
	tk.Equal(t, "the abandoned one is gone", errors.Is(err, fs.ErrNotExist), true)
}
