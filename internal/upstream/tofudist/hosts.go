package tofudist

import "strings"

// HashiCorpReleases is where [TerraformRegistry] sends the downloads of HashiCorp's own providers.
const HashiCorpReleases = "releases.hashicorp.com"

// ParseHost returns a registry's host as it stands in a [Provider].
func ParseHost(text string) (string, bool) {
	host := strings.TrimSuffix(strings.ToLower(text), ":443")
	return host, hostSyntax.MatchString(host)
}

// IsHashiCorps reports whether a host has Terraform's builds of providers, which must never pass for OpenTofu's.
func IsHashiCorps(hostname string) bool {
	hostname = strings.TrimSuffix(strings.ToLower(hostname), ".")
	return hostname == TerraformRegistry || hostname == HashiCorpReleases
}

// SourcePattern rewrites HOST/NAMESPACE/TYPE, which may hold wildcards, as a pattern for [Provider.Source].
// It leaves any other text as it is, but for the colon of a port.
func SourcePattern(pattern string) string {
	words := strings.Split(pattern, "/")
	if len(words) < 2 || len(words) > 3 || !strings.Contains(words[0], ".") {
		return pattern
	}
	host := strings.Replace(strings.TrimSuffix(words[0], ":443"), ":", "_", 1)
	return host + "/" + strings.Join(words[1:], ".")
}
