// Package tofudist knows how OpenTofu's providers and CLI are named and hashed.
package tofudist

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// The registry that each tool means by an address with no host. One version has other bytes in each.
const (
	TofuRegistry      = "registry.opentofu.org"
	TerraformRegistry = "registry.terraform.io"
)

// RegistryOf returns the one of a tool.
func RegistryOf(tool contract.Tool) string {
	if tool == contract.TerraformTool {
		return TerraformRegistry
	}
	return TofuRegistry
}

// Provider is a provider's full address, in lower case. Host may have a port.
type Provider struct{ Host, Namespace, Type string }

var (
	hostSyntax = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+(:[0-9]{1,5})?$`)
	wordSyntax = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
)

// ParseProvider reads [HOST/][NAMESPACE/]TYPE, as a module writes it.
func ParseProvider(address, defaultHost string) (Provider, error) {
	words := strings.Split(strings.ToLower(address), "/")
	var p Provider
	switch len(words) {
	case 1:
		p = Provider{defaultHost, "hashicorp", words[0]}
	case 2:
		p = Provider{defaultHost, words[0], words[1]}
	case 3:
		p = Provider{strings.TrimSuffix(words[0], ":443"), words[1], words[2]}
	}
	if !p.isValid() {
		const format = "%.120q is not a provider: write [HOST/]NAMESPACE/TYPE, as in hashicorp/kubernetes"
		return Provider{}, fault.Invalid(format, address)
	}
	return p, nil
}

func (p Provider) isValid() bool {
	if !hostSyntax.MatchString(p.Host) || !wordSyntax.MatchString(p.Namespace) || !wordSyntax.MatchString(p.Type) {
		return false
	}
	_, err := ident.ParseSource(p.Source())
	return err == nil
}

func (p Provider) String() string { return p.Host + "/" + p.Namespace + "/" + p.Type }

// At returns HOST/NAMESPACE/TYPE/VERSION, which stands for a version on every platform.
func (p Provider) At(version string) string { return p.String() + "/" + version }

// Source returns the source under which the provider's zips are kept: HOST/NAMESPACE.TYPE, with _ before a port.
func (p Provider) Source() string {
	return strings.Replace(p.Host, ":", "_", 1) + "/" + p.Namespace + "." + p.Type
}

// ProviderOf reverses [Provider.Source]. No owner on GitHub has a dot, so no repository's name passes.
func ProviderOf(source string) (Provider, bool) {
	host, rest, _ := strings.Cut(source, "/")
	namespace, kind, _ := strings.Cut(rest, ".")
	p := Provider{strings.Replace(host, "_", ":", 1), namespace, kind}
	if !p.isValid() {
		return Provider{}, false
	}
	return p, true
}

// Version is one version of a provider, and the platforms that it is published for.
type Version struct {
	// Number has no v in front.
	Number    string
	Platforms []platform.Platform
}

// IsVersion reports whether text is a provider's version: three numbers with no v, and perhaps a suffix.
func IsVersion(text string) bool {
	withoutBuild, _, _ := strings.Cut("v"+text, "+")
	return semver.IsValid("v"+text) && semver.Canonical(withoutBuild) == withoutBuild
}

// CompareVersions orders two versions, the older first.
func CompareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// Package is a provider's zip.
type Package struct {
	Provider Provider
	Version  string
	Platform platform.Platform
}

// Target returns a platform as tofu writes it.
func Target(on platform.Platform) string { return on.OS + "_" + on.Arch }

// Name returns the name of the zip, whatever file name its registry gives it.
func (p Package) Name() (artifact.Name, error) {
	if !IsVersion(p.Version) {
		return artifact.Name{}, fault.Invalid("%.80q is not a version of %s, such as 2.38.0", p.Version, p.Provider)
	}
	asset := fmt.Sprintf("%s%s.zip", assetPrefix(p.Provider, p.Version), Target(p.Platform))
	name, err := artifact.NewName(p.Provider.Source(), p.Version, asset)
	if err != nil {
		return artifact.Name{}, fault.Invalid("%w", err)
	}
	return name, nil
}

func assetPrefix(p Provider, version string) string {
	return "terraform-provider-" + p.Type + "_" + version + "_"
}

var targetSyntax = regexp.MustCompile(`^([a-z]+)_([a-z0-9]+)\.zip$`)

// PackageOf reverses [Package.Name].
func PackageOf(name artifact.Name) (Package, bool) {
	provider, ok := ProviderOf(name.Source())
	if !ok || !IsVersion(name.Tag()) {
		return Package{}, false
	}
	rest, hasPrefix := strings.CutPrefix(name.Asset(), assetPrefix(provider, name.Tag()))
	parts := targetSyntax.FindStringSubmatch(rest)
	if !hasPrefix || parts == nil {
		return Package{}, false
	}
	return Package{provider, name.Tag(), platform.Platform{OS: parts[1], Arch: parts[2]}}, true
}
