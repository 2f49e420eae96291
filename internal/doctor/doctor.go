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
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/child"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/project"
	"github.com/planton-mirror/planton-mirror/internal/remote"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/units"
	"github.com/planton-mirror/planton-mirror/internal/wire"
)

// Check looks at one thing. It returns what it found, or an error that gives the fix.
type Check struct {
	Name string
	Run  func(context.Context, *download.Downloader) (string, error)
}

// Checks are all of them, in order.
var Checks = []Check{
	{"mirror", mirror}, {"token", token}, {"lock", lock}, {"pulumi", pulumi}, {"backend", backend}, {"cache", cache},
	{"source", probeSource}, // last, since it would mend the cache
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
		return "", fmt.Errorf("%w\nFix: check PLANTON_MIRROR, and that 'planton-mirror serve' is running there", err)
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

func lock(_ context.Context, d *download.Downloader) (string, error) {
	p, err := project.Open(d, "")
	if err != nil || p.LockPath == "" {
		return "none here or above; 'planton lock' writes one", err
	}
	return p.LockPath, p.Lock.Covers(source.Host().String())
}

// openProject goes on without a lock that cannot be read, which the lock's own check reports.
func openProject(d *download.Downloader) *project.Project {
	p, err := project.Open(d, "")
	if err != nil {
		return &project.Project{Downloader: d, Lock: &lockfile.Lock{}}
	}
	return p
}

func pulumi(ctx context.Context, d *download.Downloader) (string, error) {
	if err := project.CheckOverrides(); err != nil {
		return "", err
	}
	found, toInstall, err := openProject(d).LocatePulumi(ctx)
	if err != nil {
		return "", fmt.Errorf("%w\nFix: put Pulumi %s or later on PATH, or let the mirror serve %s", err, project.OldestPulumi, source.CLISource)
	} else if toInstall != "" {
		return toInstall + " will be installed on first use", nil
	}
	return found.Version + " at " + found.Path, nil
}

func backend(ctx context.Context, d *download.Downloader) (string, error) {
	where, from, err := project.Backend(d.Settings(), "")
	if err != nil {
		return "", err
	}
	described := fmt.Sprintf("%s, from %s", httpget.Redact(where), from)
	if dir, ok := project.StateDir(where); ok {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return described + "; the first plan or apply creates it", nil
		}
	}
	found, _, _ := openProject(d).LocatePulumi(ctx)
	if found.Path == "" {
		return described + "; not opened, since Pulumi is not installed yet", nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, found.Path, "whoami", "--non-interactive")
	cmd.Env = child.PulumiEnv("PULUMI_BACKEND_URL=" + where)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %s\nFix: check the URL and its credentials with 'pulumi login'", described, cmp.Or(string(bytes.TrimSpace(out)), err.Error()))
	}
	return described, nil
}

func cache(_ context.Context, d *download.Downloader) (string, error) {
	probe, err := atomicfile.New(d.Settings().Path())
	if err != nil {
		return "", fmt.Errorf("%w\nFix: set PLANTON_HOME to a folder that you can write", err)
	}
	probe.Discard()
	files, size := d.Cached(), int64(0)
	for _, f := range files {
		if err := f.Check(); err != nil {
			return "", fmt.Errorf("%w\nFix: run 'planton cache prune --all', or let the next use fetch it again", err)
		}
		size += f.Content.Size
	}
	return fmt.Sprintf("%d files, %s, all sound, in %s", len(files), units.Bytes(size), d.Settings().Home), nil
}
