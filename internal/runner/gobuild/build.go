// Package gobuild builds a component from source, when there is no binary to download.
package gobuild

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
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
)

// Builder builds into planton's home.
type Builder struct {
	Settings *clientconfig.Config
	Noticef  func(format string, args ...any)
}

// Dir builds the Go program in a user's folder, which it leaves as it is. For a
// program of another runtime the binary's path is empty.
func (b Builder) Dir(ctx context.Context, moduleDir string) (dir string, binary download.File, err error) {
	if dir, err = filepath.Abs(moduleDir); err != nil {
		return "", binary, err
	}
	doc, err := yamldoc.ReadFile(filepath.Join(dir, "Pulumi.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		if sources, _ := fs.Glob(os.DirFS(dir), "*.go"); len(sources) == 0 {
			return "", binary, fault.Invalid("--module-dir: %s has no Pulumi.yaml and no Go program", dir)
		}
		doc = &yamldoc.Node{}
	} else if err != nil {
		return "", binary, err
	}
	if name := cmp.Or(doc.Get("runtime").Text, doc.Get("runtime").Get("name").Text, "go"); name != "go" {
		return dir, binary, nil
	}
	b.Noticef("Building %s", dir)
	binary, err = b.build(ctx, filepath.Join(dir, doc.Get("main").Text), "module")
	return dir, binary, err
}

// build compiles the package in dir. The result is named by its digest, so a
// rebuild never replaces a binary that is running.
func (b Builder) build(ctx context.Context, dir, name string, env ...string) (f download.File, err error) {
	if _, err := exec.LookPath("go"); err != nil {
		return f, errors.New("building from source needs Go on PATH; or publish a binary to the mirror with 'planton-mirror publish'")
	}
	builds := b.Settings.Path("builds")
	if err := os.MkdirAll(builds, 0o755); err != nil {
		return f, err
	}
	temp, err := os.MkdirTemp(builds, atomicfile.TempPrefix)
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(temp)
	out := filepath.Join(temp, "program")
	// -mod=mod in the user's GOFLAGS would let the build rewrite go.mod.
	env = append(env, "CGO_ENABLED=0", "GOOS=", "GOARCH=", "GOFLAGS="+strings.ReplaceAll(os.Getenv("GOFLAGS"), "-mod=mod", ""))
	if _, err := run(ctx, dir, env, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", out, "."); err != nil {
		return f, err
	}
	if f.Content, err = verify.File(out); err != nil {
		return f, err
	}
	if f.Path = filepath.Join(builds, name+"-"+f.Content.Digest.Hex()[:16]+platform.Host().Exe()); f.Check() == nil {
		return f, os.Chtimes(f.Path, time.Time{}, time.Now())
	}
	return f, os.Rename(out, f.Path)
}

func run(ctx context.Context, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, child.Env(env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s", program, args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}
