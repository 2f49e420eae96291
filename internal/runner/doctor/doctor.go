// Package doctor checks, one by one, the things that a deploy depends on.
package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Check looks at one thing. It returns what it found, or an error that gives the fix.
type Check struct {
	Name string
	Run  func(context.Context, *download.Downloader) (string, error)
}

// Checks are all of them, in order.
var Checks = []Check{
	{"mirror", mirror}, {"token", token}, {"lock", lock}, {"installed", installed}, {"pulumi", pulumi},
	{"backend", backend}, {"cache", cache}, {"plugins", plugins}, {"temp", temp},
	{"source", probeSource}, // last, since it would mend the cache
}

// withFix adds the usual fix, unless a proxy is in the way: that error has its own, and the usual one would mislead.
func withFix(err error, fix string) error {
	if errors.Is(err, httpget.ErrProxyRefused) {
		return err
	}
	return fmt.Errorf("%w\nFix: %s", err, fix)
}

func whoami(ctx context.Context, d *download.Downloader) (wire.Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return remote.Peek[wire.Caller](ctx, d.Mirror(), "/v1/whoami")
}

func mirror(ctx context.Context, d *download.Downloader) (string, error) {
	if d.Mirror() == nil {
		return "none is set, so downloads go straight to their origin; PLANTON_MIRROR sets one", nil
	}
	if _, err := whoami(ctx, d); err != nil && !errors.Is(err, artifact.ErrRefused) {
		return "", withFix(err, "check PLANTON_MIRROR, and that 'planton-mirror serve' is running there")
	}
	return d.Mirror().URL() + " answers", nil
}

func token(ctx context.Context, d *download.Downloader) (string, error) {
	if d.Mirror() == nil {
		return "not needed without a mirror", nil
	}
	caller, err := whoami(ctx, d)
	if err == nil && caller.Name == wire.Anonymous && cmp.Or(d.Settings().Token, d.Settings().IDToken) != "" {
		err = errors.New("the mirror does not know this token")
	}
	if errors.Is(err, artifact.ErrUnavailable) {
		return "", errors.New("it cannot be checked while the mirror is away\nFix: mend the mirror first")
	} else if err != nil {
		return "", fmt.Errorf("%w\nFix: set PLANTON_TOKEN to one from 'planton-mirror token create'", err)
	}
	return fmt.Sprintf("the mirror knows you as %s, with the %s scope", caller.Name, caller.Scope), nil
}

func lock(ctx context.Context, d *download.Downloader) (string, error) {
	p, err := project.Open(d, "")
	if err != nil || p.LockPath == "" {
		return "none here or above; 'planton lock' writes one", err
	}
	if err := p.Lock.Covers(platform.Host().String()); err != nil {
		return "", err
	}
	var blocked error
	found := p.LockPath
	for _, pin := range p.Lock.Pins([]string{platform.Host().String()}) {
		err := standing(ctx, d, pin)
		if errors.Is(err, fault.ErrBlocked) {
			blocked = errors.Join(blocked, fmt.Errorf("%s pins %s: %w", p.LockPath, pin.Name.Asset(), err))
		} else if err != nil {
			return found + "; the mirror cannot be asked whether it blocks any of it", blocked
		}
	}
	return found, blocked
}

// standing fails if a pin is blocked, or if that cannot be known. It is more patient than a deploy.
func standing(ctx context.Context, d *download.Downloader, pin lockfile.Pin) error {
	if d.Mirror() == nil {
		return d.Standing(ctx, pin.Name, pin.Digest)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := d.Mirror().Held(ctx, pin.Name, pin.Digest)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil
	}
	return download.ExplainBlockedPin(pin.Name, err)
}

// openProject goes on without a lock that cannot be read, which the lock's own check reports.
func openProject(d *download.Downloader) *project.Project {
	p, err := project.Open(d, "")
	if err != nil {
		return &project.Project{Downloader: d, Lock: &lockfile.Lock{}}
	}
	return p
}

func installed(ctx context.Context, d *download.Downloader) (string, error) {
	count, err := openProject(d).CheckInstalled(ctx)
	return fmt.Sprintf("%d plugins and CLIs, with no damage found", count), err
}

func pulumi(ctx context.Context, d *download.Downloader) (string, error) {
	if err := project.CheckOverrides(); err != nil {
		return "", err
	}
	found, toInstall, err := openProject(d).LocatePulumi(ctx)
	if err != nil {
		fix := fmt.Sprintf("put Pulumi %s or later on PATH, or let the mirror serve %s",
			project.OldestPulumi, pulumidist.CLISource)
		return "", withFix(err, fix)
	} else if toInstall != "" {
		return toInstall + " will be installed on first use", nil
	}
	return found.Version + " at " + found.Path, nil
}

func backend(ctx context.Context, d *download.Downloader) (string, error) {
	p := openProject(d)
	where, from, err := p.Backend(ctx, "")
	if err != nil {
		return "", err
	}
	described := fmt.Sprintf("%s, from %s", httpget.Redact(where), from)
	if dir, ok := project.StateDir(where); ok {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			described += "; the first plan or apply creates it"
			if project.HasPasswdEntry() {
				return described, nil
			}
			// Pulumi may still be unable to look up its user, which any folder will show.
			standIn, err := clientconfig.MakeTempDir()
			if err != nil {
				return "", err
			}
			defer os.RemoveAll(standIn)
			where = "file://" + filepath.ToSlash(standIn)
		}
	}
	found, _, _ := p.LocatePulumi(ctx)
	if found.Path == "" {
		return described + "; not opened, since Pulumi is not installed yet", nil
	}
	if err := clientconfig.CheckExecutable(found.Path, "PLANTON_HOME"); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, found.Path, "whoami", "--non-interactive")
	cmd.Env = p.PulumiEnv(project.BackendEnv(where, from))
	out, err := cmd.CombinedOutput()
	if err == nil {
		return described, nil
	}
	printed := cmp.Or(string(bytes.TrimSpace(out)), err.Error())
	if err := project.ExplainAccount(printed); err != nil {
		return "", err
	}
	return "", fmt.Errorf("%s: %s\nFix: check the URL and its credentials with 'pulumi login'", described, printed)
}

func plugins(context.Context, *download.Downloader) (string, error) {
	return "Pulumi keeps them in " + clientconfig.PulumiHome(), clientconfig.CheckPulumiHome()
}

func temp(context.Context, *download.Downloader) (string, error) {
	for _, makeDir := range []func() (string, error){clientconfig.MakeTempDir, clientconfig.MakeSocketDir} {
		dir, err := makeDir()
		if err != nil {
			return "", err
		}
		os.Remove(dir)
	}
	return os.TempDir() + " can be written", nil
}

func cache(_ context.Context, d *download.Downloader) (string, error) {
	probe, err := atomicfile.New(d.Settings().Path())
	if err != nil {
		return "", fmt.Errorf("%w\nFix: set PLANTON_HOME to a folder that you can write", err)
	}
	probe.Discard()
	if err := clientconfig.CheckExecutable(d.Settings().Path("binaries"), "PLANTON_HOME"); err != nil {
		return "", err
	}
	files, size := d.Cached(), int64(0)
	for _, f := range files {
		if err := f.Check(); err != nil {
			return "", fmt.Errorf("%w\nFix: run 'planton cache prune --all', or let the next use fetch it again", err)
		}
		size += f.Content.Size
	}
	return fmt.Sprintf("%d files, %s, all sound, in %s", len(files), units.Bytes(size), d.Settings().Home), nil
}
