// Package backend finds where a Terraform module's state is kept, and says that in tofu's words.
package backend

import (
	"cmp"
	"maps"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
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
	// Stack, Kind and Identity make a key, if nothing names one. Stack may be empty.
	Stack, Kind string
	Identity    manifest.Identity
	// ModuleHasOne says that the user's own module declares a remote backend.
	ModuleHasOne bool
	// Former, unless empty, is a local state that upstream's CLI has made for the resource.
	Former string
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
	// That is the default of upstream's flag, which therefore does not beat the manifest, unless a file is named too.
	if flags[contract.StateType] == local && key == "" {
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

// Find returns the backend that --backend-url names; else the one that upstream's flags and keys name, completed by
// its variables; else the one that the user's own module declares; else that of those variables, or of backend-url.
func (f Finder) Find(q Question) (_ Backend, err error) {
	q.Manifest, err = f.withoutObject(q.Manifest)
	if err != nil {
		return Backend{}, err
	}
	named := f.named(q)
	hasURLFlag := f.Config.IsFlag("backend-url") && f.Config.BackendURL != ""
	isAskedFor := hasURLFlag || named.Key != "" || f.hasPlaceFlag() || namesPlace(q.Manifest)
	if q.ModuleHasOne && !isAskedFor {
		return Backend{given: q.Given}, nil
	}
	if q.ModuleHasOne {
		f.Report.Notice("Using the backend that a flag or the manifest names, in place of the module's own")
	}
	if q.Former != "" && named.Key == "" && len(q.Given) == 0 && q.Stack == "" {
		return f.former(q, named)
	}
	switch {
	case hasURLFlag:
		if err := f.checkOverruled(q); err != nil {
			return Backend{}, err
		}
		return f.atURL(q, named.Key, f.settings())
	case named.Type != "" || named.Bucket != "":
		return f.complete(named, q)
	case f.Config.BackendURL != "":
		fallback := manifest.State{contract.StateRegion: named.Region, contract.StateEndpoint: named.Endpoint}
		return f.atURL(q, named.Key, fallback)
	}
	return Backend{}, ErrNone
}

func (f Finder) hasPlaceFlag() bool {
	return f.Config.IsFlag("backend-type") || f.Config.IsFlag("backend-bucket")
}

func namesPlace(said manifest.State) bool {
	return said[contract.StateType] != "" || said[contract.StateBucket] != ""
}

// withoutObject turns backend.object into today's fields. It began with the bucket until that had a key of its own.
func (f Finder) withoutObject(said manifest.State) (manifest.State, error) {
	object := said[contract.StateObject]
	if object == "" || said[contract.StatePath] != "" {
		return said, nil
	}
	said = maps.Clone(said)
	said[contract.StatePath] = object
	bucket, key, hasSlash := strings.Cut(object, "/")
	if !hasSlash || said[contract.StateBucket] != "" || said[contract.StateType] == local {
		return said, nil
	}
	if other := f.Config.BackendBucket; other != "" && other != bucket {
		return nil, fault.Invalid("the manifest's backend.object may mean the bucket %s, or a key in the bucket %s "+
			"that the settings name: write backend.bucket and backend.key in its place", bucket, other)
	}
	said[contract.StateBucket] = bucket
	said[contract.StatePath] = key
	return said, nil
}

func (f Finder) named(q Question) Backend {
	settings := f.settings()
	field := func(name contract.StateField) string { return cmp.Or(q.Manifest[name], settings[name]) }
	return Backend{
		Type:     strings.ToLower(field(contract.StateType)),
		Bucket:   field(contract.StateBucket),
		Key:      cmp.Or(q.Key, q.Manifest[contract.StatePath]),
		Region:   field(contract.StateRegion),
		Endpoint: field(contract.StateEndpoint),
		given:    q.Given,
	}
}

func (f Finder) checkOverruled(q Question) error {
	if f.hasPlaceFlag() {
		return fault.Invalid("--backend-url names the backend, and so do --backend-type and --backend-bucket: " +
			"pass one or the other")
	}
	if namesPlace(q.Manifest) {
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
	if f.Config.IsFlag("backend-type") && f.Config.BackendType == local {
		f.Report.Noticef("Using the manifest's %s backend: as with upstream's CLI, "+
			"--backend-type local does not beat it, unless --backend-key names a file", b.Type)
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
		return b, nil
	}
	b.Key, err = derivedKey(q)
	return b, err
}
