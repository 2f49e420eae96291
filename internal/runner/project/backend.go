package project

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
)

// Backend returns where Pulumi keeps state, and what said so. It never falls
// back on local files: state that nobody asked for is state that gets lost.
// moduleDir, unless empty, is a project that may name a backend of its own.
func (p *Project) Backend(ctx context.Context, moduleDir string) (backend, from string, err error) {
	s := p.Settings()
	backend, from = s.BackendURL, s.From["backend-url"]
	if value := os.Getenv("PULUMI_BACKEND_URL"); value != "" && from != clientconfig.FromFlag && from != clientconfig.EnvName("backend-url") {
		backend, from = value, "PULUMI_BACKEND_URL"
	}
	relativeTo := ""
	if file := filepath.Join(moduleDir, "Pulumi.yaml"); backend == "" && moduleDir != "" {
		if doc, err := yamldoc.ReadFile(file); err == nil && doc.Get("backend").Get("url").Text != "" {
			backend, from, relativeTo = doc.Get("backend").Get("url").Text, file, moduleDir
		}
	}
	if backend == "" {
		backend, from, err = p.currentLogin(ctx)
		if err != nil {
			return "", "", err
		}
	}
	if backend == "" && os.Getenv("PULUMI_ACCESS_TOKEN") != "" {
		backend, from = cmp.Or(os.Getenv("PULUMI_API"), "https://api.pulumi.com"), "PULUMI_ACCESS_TOKEN"
	}
	if backend == "" {
		return "", "", fault.Invalid("Pulumi has no backend to keep state in: run 'pulumi login', set PULUMI_BACKEND_URL, or pass --backend-url, such as s3://BUCKET or file://./state")
	}
	backend, err = AbsoluteBackend(backend, relativeTo)
	return backend, from, err
}

// AbsoluteBackend anchors a file:// backend in a folder. Pulumi runs in the workspace, where a relative path would mean something else.
func AbsoluteBackend(backend, relativeTo string) (string, error) {
	dir, ok := StateDir(backend)
	if !ok || filepath.IsAbs(dir) {
		return backend, nil
	}
	abs, err := filepath.Abs(filepath.Join(relativeTo, dir))
	return strings.Replace(backend, "file://"+dir, "file://"+filepath.ToSlash(abs), 1), err
}

// BackendFlag returns the value of --backend-url, if it was passed.
func BackendFlag(s *clientconfig.Config) string {
	if s.From["backend-url"] != clientconfig.FromFlag {
		return ""
	}
	return s.BackendURL
}

// StateDir returns the folder of a file:// backend, other than one below ~, which Pulumi expands.
func StateDir(backend string) (string, bool) {
	dir, ok := strings.CutPrefix(backend, "file://")
	dir, _, _ = strings.Cut(dir, "?")
	return dir, ok && !strings.HasPrefix(dir, "~")
}

// SelfManaged reports whether a backend is files or a bucket, and not Pulumi Cloud.
func SelfManaged(backend string) bool { return !strings.HasPrefix(backend, "http") }
