// Package client downloads Planton components into a local cache, verified.
// It is what "planton fetch" runs.
package client

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	platforms "github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/programs"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Config adjusts a Client. Whatever it leaves out comes from where the planton
// command finds it: PLANTON_* variables, then the repository's planton.yaml, then the home's.
type Config struct {
	// Settings are keyed and written as planton's flags are, such as "mirror",
	// "home", "source" or "module-version". "token" is accepted too.
	Settings map[string]string
	// Notice, if set, receives lines meant for the user.
	Notice func(message string)
	// Progress, if set, hears how far a download is. It has ended when done is not below total.
	Progress func(what string, done, total int64)
}

// Client is safe for concurrent use, and its cache is safe to share between processes.
// It may be kept for long: each call asks the mirror afresh for its sources and blocks.
type Client struct{ handle }

type handle = project.Handle

// New reads the settings. It makes no request.
func New(cfg Config) (*Client, error) {
	connection, err := project.Connect(cfg.Settings, report.Reporter{OnNotice: cfg.Notice, OnProgress: cfg.Progress})
	if err != nil {
		return nil, err
	}
	return &Client{project.NewHandle(connection)}, nil
}

// File is a cached executable that has just been hashed.
type File struct {
	Path   string
	Record artifact.Record
}

// Fetch returns the binary of a kind, such as "KubernetesNamespace". platform is
// OS/ARCH, or empty for this machine. A lock file at or above the current folder
// is obeyed. Failures are of the four kinds in package artifact.
func (c *Client) Fetch(ctx context.Context, kind, platform string) (File, error) {
	on, err := platforms.Parse(platform)
	if err != nil {
		return File{}, err
	}
	p, err := project.New(c).UnderLockOf("")
	if err != nil {
		return File{}, err
	}
	ref, err := p.Releases.ChooseToFetch(ctx, contract.PulumiTool, kind)
	if err != nil {
		return File{}, err
	}
	f, err := programs.New(p).Fetch(ctx, ref, on)
	return File{f.Path, f.Record}, err
}
