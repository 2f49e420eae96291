package contract

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Manifest is a release's own list of modules. It is uploaded once an engine's
// modules all are, so it also says that they are complete.
// It gives the digest of each asset's published bytes.
type Manifest map[string]artifact.Digest

// MaxManifest bounds a manifest, which for 840 kinds is about half a megabyte.
const MaxManifest = 32 << 20

// GetsManifests reports whether a release is known to be recent enough to get them. Some before it have them too.
func GetsManifests(tag string) bool { return semver.Compare(tag, "v0.6.23") >= 0 }

// ManifestPaths returns where a release may list an engine's modules: in a
// file of their own (format 2), or in one for both engines (format 1).
func ManifestPaths(engine Engine) []string {
	return []string{"modules/" + string(engine) + "/manifest.json", "modules/manifest.json"}
}

type manifestFile struct {
	FormatVersion int                       `json:"formatVersion"`
	ReleaseTag    string                    `json:"releaseTag"`
	Engine        Engine                    `json:"engine"`
	Modules       map[string]manifestModule `json:"modules"`
}

type manifestModule struct {
	Digest    string            `json:"digest"`
	Artifacts map[string]string `json:"artifacts"`
}

var (
	moduleKey       = regexp.MustCompile(`^catalog/[\w-]+/([a-z0-9]+)/iac/(pulumi|tf)$`)
	enginesByFolder = map[string]Engine{"pulumi": Pulumi, "tf": Terraform}
)

// ParseManifest reads what should list an engine's modules in a release, in either format.
func ParseManifest(data []byte, tag string, engine Engine) (Manifest, error) {
	var file manifestFile
	err := json.Unmarshal(data, &file)
	if file.FormatVersion > 2 {
		return nil, fault.Refused("it has format %d, so nothing can be checked against it: "+
			"upgrade this program, or give the source a URL template as its origin", file.FormatVersion)
	}
	if err != nil {
		return nil, fault.Corrupt("it is not a manifest: %w", err)
	}
	if file.FormatVersion < 1 || file.Modules == nil {
		return nil, fault.Corrupt("it has no formatVersion, or no modules")
	}
	if file.ReleaseTag != tag {
		return nil, fault.Corrupt("it is the manifest of %.80q, and not of %s", file.ReleaseTag, tag)
	}
	if file.FormatVersion == 2 && file.Engine != engine {
		return nil, fault.Corrupt("it lists the modules of %.40q, and not of %s", file.Engine, engine)
	}
	m := Manifest{}
	for key, module := range file.Modules {
		if err := m.add(key, module); err != nil {
			return nil, fault.Corrupt("its entry %.100q %w", key, err)
		}
	}
	return m, nil
}

func (m Manifest) add(key string, module manifestModule) error {
	parts := moduleKey.FindStringSubmatch(key)
	if parts == nil {
		return errors.New("is not of the form catalog/PROVIDER/KIND/iac/ENGINE")
	}
	if want := ModuleDigest(module.Artifacts); module.Digest != want {
		return fmt.Errorf("has the digest %.64q, but its files add up to %s", module.Digest, want)
	}
	kind, engine := parts[1], enginesByFolder[parts[2]]
	for file, sum := range module.Artifacts {
		digest, err := artifact.ParseDigest(sum)
		if err != nil {
			return fmt.Errorf("is wrong: %w", err)
		}
		m[AssetAt("modules/"+string(engine)+"/"+kind+"/"+file)] = digest
	}
	return nil
}

// ModuleDigest returns the digest by which a manifest sums up a module's files.
func ModuleDigest(artifacts map[string]string) string {
	sum := sha256.New()
	for _, file := range slices.Sorted(maps.Keys(artifacts)) {
		fmt.Fprintf(sum, "%s %s\n", file, artifacts[file])
	}
	return hex.EncodeToString(sum.Sum(nil))
}
