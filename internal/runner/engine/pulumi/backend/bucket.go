package backend

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
)

// Files returns a way to read a backend without Pulumi. It is nil if only Pulumi can.
func (f Finder) Files(ctx context.Context, b Backend) (bucket.Bucket, error) {
	if dir, ok := b.folder(); ok {
		return bucket.Folder(dir), nil
	}
	at, ok := s3At(b.URL)
	if !ok {
		return nil, nil
	}
	if at.Endpoint == "" && f.hasOnlyTofusEndpoint(b) {
		return nil, fault.Invalid("Pulumi does not read backend-endpoint, and would take %s for a bucket of "+
			"Amazon's: put ?endpoint=URL&s3ForcePathStyle=true in the backend's URL", b)
	}
	at.CAFile = f.Config.CAFile
	return at.Connect(ctx)
}

// hasOnlyTofusEndpoint reports whether one URL means a store like S3 to OpenTofu, and Amazon's to Pulumi.
func (f Finder) hasOnlyTofusEndpoint(b Backend) bool {
	isShared := b.URL == f.Config.PulumiBackendURL() && f.Config.BackendBucket == ""
	inherited := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	return isShared && f.Config.BackendEndpoint != "" && inherited == ""
}

// folder is StateDir with ~ expanded as Pulumi does it.
func (b Backend) folder() (string, bool) {
	dir, ok := b.StateDir()
	if ok || !strings.HasPrefix(b.URL, "file://~") {
		return dir, ok
	}
	account, err := user.Current()
	if err != nil {
		return "", false
	}
	return filepath.Join(account.HomeDir, dir[len("~"):]), true
}

// s3At reads an s3:// URL, unless it has a parameter that planton does not know.
func s3At(text string) (at bucket.S3, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "s3" || u.User != nil {
		return at, false
	}
	at = bucket.S3{Bucket: u.Host, Prefix: u.Path}
	scheme := "https://"
	for name := range u.Query() {
		value := u.Query().Get(name)
		isOn, _ := strconv.ParseBool(value)
		switch name {
		case "region":
			at.Region = value
		case "endpoint":
			at.Endpoint = value
		case "profile":
			at.Profile = value
		case "s3ForcePathStyle", "use_path_style":
			at.PathStyle = isOn
		case "disableSSL", "disable_https":
			if isOn {
				scheme = "http://"
			}
		case "awssdk", "ssetype", "kmskeyid", "request_checksum_calculation", "response_checksum_validation":
		default:
			return at, false
		}
	}
	if at.Endpoint != "" && !strings.Contains(at.Endpoint, "://") {
		at.Endpoint = scheme + at.Endpoint
	}
	return at, true
}
