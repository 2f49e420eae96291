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

// ParseAsset reverses [Candidates] for one asset.
func ParseAsset(asset string) (component string, p platform.Platform, ok bool) {
	m, ok := contract.ParseBinary(asset)
	if !ok {
		return "", platform.Platform{}, false
	}
	if m.OS == "" {
		return m.Kind, earlyPlatform, true
	}
	return m.Kind, platform.Platform{OS: m.OS, Arch: m.Arch}, true
}
