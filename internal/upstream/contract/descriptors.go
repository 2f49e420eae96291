package contract

import "strings"

const (
	descriptorsPrefix = "descriptors-"
	descriptorsSuffix = ".binpb"
)

// DescriptorsAsset returns the name of a kind's schema in a release. Upstream publishes no such file:
// it is derived from the release's [CatalogBundle], or from the kind's Pulumi binary.
func DescriptorsAsset(kind string) string {
	return descriptorsPrefix + strings.ToLower(kind) + descriptorsSuffix
}

// ParseDescriptorsAsset reverses [DescriptorsAsset]. The kind is in lower case.
func ParseDescriptorsAsset(asset string) (kind string, ok bool) {
	kind, hasPrefix := strings.CutPrefix(asset, descriptorsPrefix)
	kind, hasSuffix := strings.CutSuffix(kind, descriptorsSuffix)
	if !hasPrefix || !hasSuffix || !isLowerKind(kind) {
		return "", false
	}
	return kind, true
}

func isLowerKind(kind string) bool {
	return kind != "" && strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

// ParseModuleTag reads a tag that holds one module, such as v0.3.24-terraform.kubernetesjob.20260117.0.
// base is the full release that it was cut from.
func ParseModuleTag(tag string) (base string, engine Engine, ok bool) {
	base, suffix, _ := strings.Cut(tag, "-")
	for _, engine := range Engines {
		if strings.HasPrefix(suffix, string(engine)+".") || strings.HasPrefix(suffix, string(engine)+"-") {
			return base, engine, true
		}
	}
	return "", "", false
}
