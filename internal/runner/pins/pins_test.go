package pins_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var (
	linux = platform.Platform{OS: "linux", Arch: "amd64"}
	mac   = platform.Platform{OS: "darwin", Arch: "arm64"}
)

func inEmptyCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	tk.OK(t, os.Mkdir(".git", 0o755))
}

func TestWhichLockIsFound(t *testing.T) {
	inEmptyCheckout(t)
	top := tk.Must(filepath.Abs(tk.WriteFile(t, "planton.lock", "format: 1")))
	nested := tk.Must(filepath.Abs(tk.WriteFile(t, "team/planton.lock", "format: 1")))
	for search, want := range map[pins.Search]string{
		{}:                                top,
		{Dir: "team/app"}:                 nested,
		{Dir: "other"}:                    top,
		{File: "named.lock", Dir: "team"}: "named.lock",
	} {
		tk.Equal(t, fmt.Sprint(search), search.Path(), want)
	}
}

func TestNoLockIsAnErrorOnlyWhenStrict(t *testing.T) {
	inEmptyCheckout(t)
	tk.Equal(t, "has a file", tk.Must(pins.Open(pins.Search{}, false)).HasFile(), false)
	_, err := pins.Open(pins.Search{}, true)
	tk.Is(t, err, artifact.ErrRefused, "--locked needs a planton.lock")
}

func TestANamedLockMustExist(t *testing.T) {
	inEmptyCheckout(t)
	_, err := pins.Open(pins.Search{File: "missing.lock"}, false)
	tk.Is(t, err, fs.ErrNotExist, "missing.lock")
}

func TestARefusalAdvisesACommandForTheLockInUse(t *testing.T) {
	inEmptyCheckout(t)
	search := pins.Search{File: tk.WriteFile(t, "my $lock", "format: 1")}
	tk.OK(t, tk.Must(pins.Open(search, false)).AllowUnpinned("it", "--plugin x"))
	err := tk.Must(pins.Open(search, true)).AllowUnpinned("it", "--plugin x")
	tk.Is(t, err, artifact.ErrRefused, `run 'planton lock --plugin x --lock-file "my \$lock"'`)
}

// publishing resolves a component with the same text on every platform.
func publishing(text string) pins.Resolver {
	return func(_ context.Context, on platform.Platform) (artifact.Record, error) {
		name := tk.Name(fmt.Sprintf("acme/tools/v1/pulumi-a_%s_%s.gz", on.OS, on.Arch))
		return artifact.Record{Name: name, Content: verify.Bytes([]byte(text))}, nil
	}
}

func lockOnMac(t *testing.T) *lockfile.Lock {
	draft := newDraft(&lockfile.Lock{}, pins.Options{Platforms: []platform.Platform{mac}})
	return &lockfile.Lock{Components: []lockfile.Entry{tk.Must(draft.Entry(t.Context(), "a", publishing("first")))}}
}

func TestADraftsPlatforms(t *testing.T) {
	onLinux := []platform.Platform{linux}
	for name, c := range map[string]struct {
		before *lockfile.Lock
		opts   pins.Options
		want   []platform.Platform
	}{
		"a new lock":         {&lockfile.Lock{}, pins.Options{}, []platform.Platform{platform.Host()}},
		"one more":           {lockOnMac(t), pins.Options{Platforms: onLinux}, []platform.Platform{linux, mac}},
		"pruned to another":  {lockOnMac(t), pins.Options{Platforms: onLinux, Prune: true}, onLinux},
		"pruned, none named": {lockOnMac(t), pins.Options{Prune: true}, []platform.Platform{mac}},
	} {
		tk.Equal(t, name, fmt.Sprint(newDraft(c.before, c.opts).Platforms), fmt.Sprint(c.want))
	}
}

func TestOtherBytesUnderALockedNameNeedUpdate(t *testing.T) {
	_, err := newDraft(lockOnMac(t), pins.Options{}).Entry(t.Context(), "a", publishing("second"))
	tk.Is(t, err, artifact.ErrCorrupt, "--update")
	_, err = newDraft(lockOnMac(t), pins.Options{Update: true}).Entry(t.Context(), "a", publishing("second"))
	tk.OK(t, err)
}

func TestAnEntryHasOneSource(t *testing.T) {
	draft := newDraft(&lockfile.Lock{}, pins.Options{Platforms: []platform.Platform{linux, mac}})
	_, err := draft.Entry(t.Context(), "a", func(_ context.Context, on platform.Platform) (artifact.Record, error) {
		return artifact.Record{Name: tk.Name("acme/" + on.OS + "/v1/a.gz")}, nil
	})
	tk.Is(t, err, artifact.ErrRefused, "acme/linux", "acme/darwin")
}

// newDraft returns one that describes a record without reading any bytes.
func newDraft(before *lockfile.Lock, opts pins.Options) *pins.Draft {
	return pins.NewDraft(before, opts, func(_ context.Context, r artifact.Record) (lockfile.Pin, error) {
		return lockfile.Pin{Name: r.Name, Digest: r.Content.Digest, Blake3: artifact.Blake3{1}}, nil
	})
}
