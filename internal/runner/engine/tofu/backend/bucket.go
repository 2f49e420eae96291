package backend

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
)

// Top returns the folder or prefix that the settings name, below which keys start.
// It is [ErrNone] if they name none, or only a backend that Pulumi alone has, such as its cloud.
func (f Finder) Top() (Backend, error) {
	scheme, _, _ := strings.Cut(f.Config.BackendURL, "://")
	hasPlace := f.Config.BackendType != "" || f.Config.BackendBucket != ""
	isPulumis := scheme == "https" || scheme == "http" || scheme == "postgres"
	if isPulumis && (!hasPlace || f.Config.IsFlag("backend-url")) {
		return Backend{}, ErrNone
	}
	// Asking for a state keeps to the one order of precedence.
	const anyKey = "key"
	b, err := f.Find(Question{Key: anyKey})
	b.Key = strings.TrimSuffix(b.Key, anyKey)
	return b, err
}

// Files returns a way to read what is below a backend that [Finder.Top] has returned.
func (f Finder) Files(ctx context.Context, top Backend) (bucket.Bucket, error) {
	if top.Type == local {
		return bucket.Folder(top.Key), nil
	}
	if !top.IsReadable() {
		return nil, fault.Invalid("planton lists them only in a folder or in S3, and these are in %s", top)
	}
	at := bucket.S3{
		Bucket:         top.Bucket,
		Prefix:         top.Key,
		Region:         top.Region,
		Endpoint:       cmp.Or(top.Endpoint, os.Getenv("AWS_S3_ENDPOINT")),
		PathStyle:      top.Endpoint != "",
		NoInstanceRole: top.Endpoint != "",
		CAFile:         f.Config.CAFile,
	}
	for _, setting := range top.more {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "profile":
			at.Profile = value
		case "use_path_style":
			at.PathStyle, _ = strconv.ParseBool(value) // tofu reports any other word
		}
	}
	return at.Connect(ctx)
}

// IsReadable reports whether [Finder.Files] can read a backend. The user's own settings could mean another.
func (b Backend) IsReadable() bool { return b.Type == local || b.Type == s3 && !b.HasGiven() }

// Split returns the folder or prefix that a state is in, as [Finder.Files] takes it, and its name there.
func (b Backend) Split() (top Backend, name string) {
	split := path.Split
	if b.Type == local {
		split = filepath.Split
	}
	b.Key, name = split(b.Key)
	return b, name
}
