// Package backend finds where Pulumi keeps state.
package backend

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
)

// Backend is a place for state.
type Backend struct {
	URL string
	// From is what named it.
	From string
}

// Finder looks where Pulumi would, after planton's own settings.
type Finder struct {
	Config *clientconfig.Config
	CLI    *pulumicli.Finder
}

// Flag returns the value of --backend-url, if it was passed.
func (f Finder) Flag() string {
	if !f.Config.IsFlag("backend-url") {
		return ""
	}
	return f.Config.BackendURL
}

// Find returns the backend that applies unless a manifest names one. It never falls
// back on local files: state that nobody asked for is state that gets lost.
// moduleDir, unless empty, is a project that may name a backend of its own.
func (f Finder) Find(ctx context.Context, moduleDir string) (Backend, error) {
	if b := f.fromSettings(); b.URL != "" {
		return b.Anchored("")
	}
	if b := fromProject(moduleDir); b.URL != "" {
		return b.Anchored(moduleDir)
	}
	login, err := f.currentLogin(ctx)
	if err != nil {
		return Backend{}, err
	}
	if login.URL != "" {
		return login.Anchored("")
	}
	if os.Getenv("PULUMI_ACCESS_TOKEN") != "" {
		cloud := Backend{URL: cmp.Or(os.Getenv("PULUMI_API"), "https://api.pulumi.com"), From: "PULUMI_ACCESS_TOKEN"}
		return cloud.Anchored("")
	}
	return Backend{}, ErrNone
}

// ErrNone means that nothing names a backend.
var ErrNone = fault.Invalid("Pulumi has no backend to keep state in: run 'pulumi login', " +
	"set PULUMI_BACKEND_URL, or pass --backend-url, such as s3://BUCKET or file://./state")

// fromSettings lets Pulumi's variable beat planton's files, but not its flag or its variable.
func (f Finder) fromSettings() Backend {
	own := Backend{URL: f.Config.PulumiBackendURL(), From: f.Config.From["backend-url"]}
	if f.Config.IsOverridden("backend-url") {
		return own
	}
	if url := os.Getenv("PULUMI_BACKEND_URL"); url != "" {
		return Backend{URL: url, From: "PULUMI_BACKEND_URL"}
	}
	return own
}

func fromProject(moduleDir string) Backend {
	if moduleDir == "" {
		return Backend{}
	}
	file := filepath.Join(moduleDir, "Pulumi.yaml")
	doc, err := yamldoc.ReadFile(file)
	if err != nil {
		return Backend{} // whatever runs the project reports it
	}
	return Backend{URL: doc.Get("backend").Get("url").Text, From: file}
}

// Anchored returns the backend with a relative file:// path made absolute, starting from dir.
// Pulumi runs in the workspace, where a relative path would mean something else.
func (b Backend) Anchored(dir string) (Backend, error) {
	stateDir, ok := b.StateDir()
	if !ok || filepath.IsAbs(stateDir) {
		return b, nil
	}
	abs, err := filepath.Abs(filepath.Join(dir, stateDir))
	if err != nil {
		return Backend{}, err
	}
	b.URL = strings.Replace(b.URL, "file://"+stateDir, "file://"+filepath.ToSlash(abs), 1)
	return b, nil
}

// StateDir returns the folder of a file:// backend, other than one below ~, which Pulumi expands.
func (b Backend) StateDir() (string, bool) {
	dir, ok := strings.CutPrefix(b.URL, "file://")
	dir, _, _ = strings.Cut(dir, "?")
	return dir, ok && !strings.HasPrefix(dir, "~")
}

// IsSelfManaged reports whether the backend is files or a bucket, and not Pulumi Cloud.
func (b Backend) IsSelfManaged() bool { return !strings.HasPrefix(b.URL, "http") }

// String returns the URL without what may be secret in it.
func (b Backend) String() string { return httpget.Redact(b.URL) }

// Env returns the pair that makes Pulumi use the backend.
func (b Backend) Env() string {
	if b.From == fromEncryptedLogin && !b.IsSelfManaged() {
		return "PULUMI_BACKEND_URL=" // Pulumi reads its login again
	}
	return "PULUMI_BACKEND_URL=" + b.URL
}
