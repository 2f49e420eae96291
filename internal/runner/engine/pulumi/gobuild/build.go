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

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Builder builds into planton's home.
type Builder struct {
	// BuildsDir holds the binaries, and CheckoutsDir what was last built from each release.
	BuildsDir, CheckoutsDir string
	Report                  report.Reporter
}

// Dir builds the Go program in a user's folder, which it leaves as it is. For a
// program of another runtime the binary's path is empty.
func (b Builder) Dir(ctx context.Context, moduleDir string) (dir string, binary cache.File, err error) {
	dir, err = filepath.Abs(moduleDir)
	if err != nil {
		return "", cache.File{}, err
	}
	project, err := readProject(dir)
	if err != nil {
		return "", cache.File{}, err
	}
	runtime := project.Get("runtime")
	if cmp.Or(runtime.Text, runtime.Get("name").Text, "go") != "go" {
		return dir, cache.File{}, nil
	}
	b.Report.Noticef("Building %s", dir)
	binary, err = b.build(ctx, filepath.Join(dir, project.Get("main").Text), "module")
	return dir, binary, err
}

// readProject returns an empty project for a Go program that has no Pulumi.yaml.
func readProject(dir string) (*yamldoc.Node, error) {
	project, err := yamldoc.ReadFile(filepath.Join(dir, "Pulumi.yaml"))
	if !errors.Is(err, fs.ErrNotExist) {
		return project, err
	}
	if files, _ := fs.Glob(os.DirFS(dir), "*.go"); len(files) == 0 {
		return nil, fault.Invalid("--module-dir: %s has no Pulumi.yaml and no Go program", dir)
	}
	return &yamldoc.Node{}, nil
}

// build compiles the package in dir. The result is named by its digest, so a
// rebuild never replaces a binary that is running.
func (b Builder) build(ctx context.Context, dir, name string, env ...string) (cache.File, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return cache.File{}, errors.New("building from source needs Go on PATH; " +
			"or publish a binary to the mirror with 'planton-mirror publish'")
	}
	if err := os.MkdirAll(b.BuildsDir, 0o755); err != nil {
		return cache.File{}, err
	}
	temp, err := os.MkdirTemp(b.BuildsDir, atomicfile.TempPrefix)
	if err != nil {
		return cache.File{}, err
	}
	defer os.RemoveAll(temp)
	out := filepath.Join(temp, "program")
	goFlags := strings.ReplaceAll(os.Getenv("GOFLAGS"), "-mod=mod", "") // it would let the build rewrite go.mod
	env = append(env, "CGO_ENABLED=0", "GOOS=", "GOARCH=", "GOFLAGS="+goFlags)
	if _, err := run(ctx, dir, env, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", out, "."); err != nil {
		return cache.File{}, err
	}
	content, err := verify.File(out)
	if err != nil {
		return cache.File{}, err
	}
	f := b.file(name+"-"+content.Digest.Hex()[:16]+platform.Host().Exe(), content)
	if f.Check() == nil {
		return f, os.Chtimes(f.Path, time.Time{}, time.Now())
	}
	return f, os.Rename(out, f.Path)
}

func (b Builder) file(name string, content artifact.Blob) cache.File {
	return cache.File{Record: artifact.Record{Content: content}, Path: filepath.Join(b.BuildsDir, name)}
}

func run(ctx context.Context, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Env = child.Env(env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s", program, args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}
