// Package backend finds where a Terraform module's state is kept, and says that in tofu's words.
package backend

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// The types of backend that upstream's keys can name.
const (
	local = "local"
	s3    = "s3"
	gcs   = "gcs"
	azure = "azurerm"
)

// Backend is the place of one resource's state.
type Backend struct {
	// Type is empty for the backend that the user's own module declares.
	Type string
	// Key is the state's name in the bucket, or for a local one the file's absolute path.
	Bucket, Key      string
	Region, Endpoint string
	// more are settings, as NAME=VALUE, that a URL gave. given are the user's own, which beat all others.
	more, given []string
}

// Question is all that is said of a resource's state, beside the settings.
type Question struct {
	// Manifest has the fields that the manifest gives and no flag does. Its paths start from ManifestDir.
	Manifest    manifest.State
	ManifestDir string
	// Key and Given are --backend-key and --backend-config.
	Key   string
	Given []string
	// Stack, Kind and Identity make a key, if nothing names one.
	Stack, Kind string
	Identity    manifest.Identity
	// ModuleHasOne says that the user's own module declares a remote backend.
	ModuleHasOne bool
}

// Finder weighs the settings against a question.
type Finder struct {
	Config *clientconfig.Config
	Report report.Reporter
}

// Flags returns the fields that the command line gives.
func (f Finder) Flags(key string) manifest.State {
	flags := manifest.State{contract.StatePath: key}
	for field, value := range f.settings() {
		if f.Config.IsFlag("backend-" + string(field)) {
			flags[field] = value
		}
	}
	// That is the default of upstream's flag, which therefore never beats the manifest.
	if flags[contract.StateType] == local {
		delete(flags, contract.StateType)
	}
	return flags
}

func (f Finder) settings() manifest.State {
	return manifest.State{
		contract.StateType:     f.Config.BackendType,
		contract.StateBucket:   f.Config.BackendBucket,
		contract.StateRegion:   f.Config.BackendRegion,
		contract.StateEndpoint: f.Config.BackendEndpoint,
	}
}

// ErrNone means that nothing names a backend. State that nobody asked for is state that gets lost.
var ErrNone = fault.Invalid("OpenTofu has no backend to keep state in: pass --backend-url, such as s3://BUCKET or " +
	"file://./state, or give backend.type, backend.bucket and backend.key in the manifest or as --backend-* flags")

// Find returns the backend that --backend-url names; else the one that upstream's flags,
// keys and variables name, field by field in that order; else that of the backend-url setting.
func (f Finder) Find(q Question) (Backend, error) {
	named := f.named(q)
	isNamed := named.Type != "" || named.Bucket != ""
	switch {
	case f.Config.IsFlag("backend-url") && f.Config.BackendURL != "":
		if err := f.checkOverruled(q); err != nil {
			return Backend{}, err
		}
		return f.atURL(q, cmp.Or(q.Key, q.Manifest[contract.StatePath], q.Manifest[contract.StateObject]))
	case isNamed:
		return f.complete(named, q)
	case f.Config.BackendURL != "":
		return f.atURL(q, named.Key)
	case q.ModuleHasOne && named.Key == "":
		return Backend{given: q.Given}, nil
	}
	return Backend{}, ErrNone
}

func (f Finder) named(q Question) Backend {
	settings := f.settings()
	field := func(name contract.StateField) string { return cmp.Or(q.Manifest[name], settings[name]) }
	b := Backend{
		Type:     strings.ToLower(field(contract.StateType)),
		Bucket:   field(contract.StateBucket),
		Key:      cmp.Or(q.Key, q.Manifest[contract.StatePath]),
		Region:   field(contract.StateRegion),
		Endpoint: field(contract.StateEndpoint),
		given:    q.Given,
	}
	object := q.Manifest[contract.StateObject]
	if b.Bucket == "" && b.Type != local && b.Type != "" {
		b.Bucket, object, _ = strings.Cut(object, "/")
	}
	b.Key = cmp.Or(b.Key, object)
	return b
}

func (f Finder) checkOverruled(q Question) error {
	if f.Config.IsFlag("backend-type") || f.Config.IsFlag("backend-bucket") {
		return fault.Invalid("--backend-url names the backend, and so do --backend-type and --backend-bucket: " +
			"pass one or the other")
	}
	if q.Manifest[contract.StateType] != "" || q.Manifest[contract.StateBucket] != "" {
		f.Report.Notice("Using the backend of --backend-url, in place of the manifest's")
	}
	return nil
}

// complete checks a backend that upstream's fields name, and gives it a key if it has none.
func (f Finder) complete(b Backend, q Question) (_ Backend, err error) {
	switch b.Type {
	case "":
		return b, fault.Invalid("the state's bucket is %s, but nothing gives its type: "+
			"set backend.type in the manifest, or pass --backend-type s3, gcs or azurerm", b.Bucket)
	case local:
		return completeLocal(b, q)
	case s3, gcs, azure:
	default:
		return b, fault.Invalid("the backend's type is %q, which is not s3, gcs, azurerm or local", b.Type)
	}
	if b.Bucket == "" && !b.mayBeGiven(bucketSetting[b.Type]) {
		return b, fault.Invalid("the %s backend needs a bucket: "+
			"set backend.bucket in the manifest, or pass --backend-bucket", b.Type)
	}
	if b.Type == s3 && b.Region == "auto" && b.Endpoint == "" {
		return b, fault.Invalid("the region auto is for a store like S3, which needs its URL: " +
			"set backend.endpoint in the manifest, or pass --backend-endpoint")
	}
	if b.Key != "" || b.mayBeGiven(keySetting[b.Type]) {
		f.noteUnusedStack(q)
		return b, nil
	}
	b.Key, err = derivedKey(q)
	return b, err
}

func completeLocal(b Backend, q Question) (Backend, error) {
	from := ""
	if q.Key == "" {
		from = q.ManifestDir
	}
	// Given to tofu, a relative path would lie in the workspace.
	if path, ok := b.givenValue("path"); ok {
		b.Key, from = path, ""
		b.given = slices.DeleteFunc(slices.Clone(b.given), isSetting("path"))
	}
	if b.Key == "" {
		return b, fault.Invalid("the backend is local, and planton keeps no state in its cache: name the file with " +
			"backend.key in the manifest or with --backend-key, or a folder with --backend-url file://DIR")
	}
	if !filepath.IsAbs(b.Key) {
		b.Key = child.Absolute(filepath.Join(from, b.Key))
	}
	return b, nil
}

func (f Finder) noteUnusedStack(q Question) {
	if q.Stack != "" {
		f.Report.Notice("Ignoring --stack, because the state has a key of its own")
	}
}

// derivedKey returns [STACK/]ENV/KIND/NAME.tfstate. Existing states depend on it, so it never changes.
func derivedKey(q Question) (string, error) {
	if q.Identity.Name == "" {
		return "", fault.Invalid("the manifest has no metadata.name to call its state by: " +
			"give it one, or pass --backend-key")
	}
	parts := []string{cmp.Or(q.Identity.Env, "default"), q.Kind, q.Identity.Name + ".tfstate"}
	if q.Stack != "" {
		parts = append(strings.Split(q.Stack, "/"), parts...)
	}
	for i, part := range parts {
		parts[i] = url.QueryEscape(part)
		if strings.Trim(part, ".") == "" {
			parts[i] = "%2E" + part // so that it is a name, and no way out of the folder
		}
	}
	return strings.Join(parts, "/"), nil
}
