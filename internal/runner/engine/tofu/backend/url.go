package backend

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// atURL returns the state below the backend-url setting, which is written as for Pulumi. key may be empty.
// fallback has the region and the endpoint, for a URL that names none.
func (f Finder) atURL(q Question, key string, fallback manifest.State) (_ Backend, err error) {
	if key == "" {
		key, err = derivedKey(q)
	}
	if err != nil {
		return Backend{}, err
	}
	if !filepath.IsLocal(key) {
		return Backend{}, fault.Invalid("the state's key %q leads out of the backend's URL: write a relative one", key)
	}
	b, err := parseURL(f.Config.BackendURL)
	if err != nil {
		return b, err
	}
	b.given = q.Given
	if b.Type == local {
		b.Key = filepath.Join(b.Key, filepath.FromSlash(key))
		return completeLocal(b, q)
	}
	b.Key = path.Join(b.Key, key)
	flags := f.Flags("")
	b.Region = cmp.Or(flags[contract.StateRegion], b.Region, fallback[contract.StateRegion])
	b.Endpoint = cmp.Or(flags[contract.StateEndpoint], b.Endpoint, fallback[contract.StateEndpoint])
	if b.Type == s3 {
		b.Endpoint = cmp.Or(b.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	}
	return b, nil
}

var typesByScheme = map[string]string{"s3": s3, "gs": gcs, "azblob": azure}

// parseURL returns a backend whose key is the folder or prefix that all states lie below.
func parseURL(text string) (Backend, error) {
	if dir, ok := strings.CutPrefix(text, "file://"); ok {
		dir, _, _ = strings.Cut(dir, "?")
		return localBelow(dir)
	}
	u, err := url.Parse(text)
	if err != nil || typesByScheme[u.Scheme] == "" || u.Host == "" || u.User != nil {
		return Backend{}, fault.Invalid("OpenTofu cannot keep state at %s: "+
			"write file://DIR, s3://BUCKET, gs://BUCKET or azblob://CONTAINER", httpget.Redact(text))
	}
	b := Backend{Type: typesByScheme[u.Scheme], Bucket: u.Host, Key: strings.Trim(u.Path, "/")}
	err = b.readQuery(u.Query())
	return b, err
}

func localBelow(dir string) (Backend, error) {
	if rest, ok := strings.CutPrefix(dir, "~"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return Backend{}, fault.Invalid("the backend's URL starts with ~, but %w", err)
		}
		dir = home + rest
	}
	abs, err := filepath.Abs(filepath.FromSlash(dir))
	return Backend{Type: local, Key: abs}, err
}

// settingsByParameter are the parameters that stand for one of tofu's settings, by the type of backend.
var settingsByParameter = map[string]map[string]string{
	s3:    {"profile": "profile", "s3ForcePathStyle": "use_path_style", "use_path_style": "use_path_style"},
	azure: {"storage_account": "storage_account_name"},
}

func (b *Backend) readQuery(query url.Values) error {
	scheme := "https://"
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := query.Get(name)
		setting, isSetting := settingsByParameter[b.Type][name]
		switch {
		case isSetting:
			b.more = append(b.more, setting+"="+value)
		case name == "region" && b.Type == s3:
			b.Region = value
		case name == "endpoint" && b.Type == s3:
			b.Endpoint = value
		case name == "disableSSL" || name == "disable_https":
			if isPlain, _ := strconv.ParseBool(value); isPlain {
				scheme = "http://"
			}
		case name == "awssdk": // Pulumi's choice of a library
		default:
			// To drop it could mean another store, or state that is not encrypted as was asked.
			return fault.Invalid("the backend's URL has the parameter %q, which planton cannot pass to OpenTofu: "+
				"remove it, and give tofu's own setting with --backend-config NAME=VALUE", name)
		}
	}
	if b.Endpoint != "" && !strings.Contains(b.Endpoint, "://") {
		b.Endpoint = scheme + b.Endpoint
	}
	return nil
}
