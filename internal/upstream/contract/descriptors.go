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
