package source

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Platform is an operating system and processor, in Go's words.
type Platform struct{ OS, Arch string }

// Host returns the platform that this program runs on.
func Host() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

var platformSyntax = regexp.MustCompile(`^(linux|darwin|windows)[/_-](amd64|arm64)$`)

// ParsePlatform reads linux/amd64, linux_amd64 or linux-amd64. Nothing means the host.
func ParsePlatform(s string) (Platform, error) {
	if s == "" {
		return Host(), nil
	}
	m := platformSyntax.FindStringSubmatch(strings.ToLower(s))
	if m == nil {
		return Platform{}, fault.Invalid("%q is not a platform: write linux, darwin or windows, a slash, and amd64 or arm64", s)
	}
	return Platform{m[1], m[2]}, nil
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// Exe returns the suffix of the platform's executables.
func (p Platform) Exe() string {
	if p.OS == "windows" {
		return ".exe"
	}
	return ""
}

var componentSyntax = regexp.MustCompile(`^[a-z0-9]{1,100}$`)

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Fold returns a kind or field name without its case and separators.
func Fold(kind string) string {
	return strings.ToLower(separators.Replace(kind))
}

// Component returns the name under which a manifest's kind is published.
func Component(kind string) (string, error) {
	component := Fold(kind)
	if !componentSyntax.MatchString(component) {
		return "", fault.Invalid("%.80q is not a kind: use letters and digits, as in KubernetesNamespace", kind)
	}
	return component, nil
}

// earlyPlatform is the only one for which assets without a suffix were built.
var earlyPlatform = Platform{"linux", "amd64"}

// ComponentNames returns the names under which a release may hold a component, best first.
func ComponentNames(source, tag, component string, p Platform) ([]artifact.Name, error) {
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

// ParseComponent reverses [ComponentNames] for one asset.
func ParseComponent(asset string) (component string, p Platform, ok bool) {
	switch m := componentAsset.FindStringSubmatch(asset); {
	case m == nil:
		return "", Platform{}, false
	case m[2] == "":
		return m[1], earlyPlatform, true
	default:
		return m[1], Platform{m[2], m[3]}, true
	}
}
