// Package componentname knows the names under which a release holds its components.
package componentname

import (
	"regexp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

var componentSyntax = regexp.MustCompile(`^[a-z0-9]{1,100}$`)

// OfKind returns the name under which a manifest's kind is published.
func OfKind(kind string) (string, error) {
	component := spelling.Fold(kind)
	if !componentSyntax.MatchString(component) {
		return "", fault.Invalid("%.80q is not a kind: use letters and digits, as in KubernetesNamespace", kind)
	}
	return component, nil
}

// earlyPlatform is the only one for which assets without a suffix were built.
var earlyPlatform = platform.Platform{OS: "linux", Arch: "amd64"}

// Candidates returns the names under which a release may hold a component, best first.
func Candidates(source, tag, component string, p platform.Platform) ([]artifact.Name, error) {
	module := contract.Module{Engine: contract.Pulumi, Kind: component, OS: p.OS, Arch: p.Arch}
	name, err := artifact.NewName(source, tag, module.Asset())
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	if p != earlyPlatform || source == contract.CurrentSource {
		return []artifact.Name{name}, nil
	}
	early, err := artifact.NewName(source, tag, "pulumi-"+component+".gz")
	return []artifact.Name{name, early}, err
}

var componentAsset = regexp.MustCompile(`^pulumi-([a-z0-9]+)(?:_([a-z]+)_([a-z0-9]+))?(?:\.exe)?\.gz$`)

// ParseAsset reverses [Candidates] for one asset.
func ParseAsset(asset string) (component string, p platform.Platform, ok bool) {
	switch m := componentAsset.FindStringSubmatch(asset); {
	case m == nil:
		return "", platform.Platform{}, false
	case m[2] == "":
		return m[1], earlyPlatform, true
	default:
		return m[1], platform.Platform{OS: m[2], Arch: m[3]}, true
	}
}
