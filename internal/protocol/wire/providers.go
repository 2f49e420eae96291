package wire

import (
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// ProvidersPath is the base of the provider network mirror protocol.
const ProvidersPath = "/providers/"

// ProviderVersions lists the versions of a provider that the caller may have, oldest first.
type ProviderVersions struct {
	Versions []ProviderVersion `json:"versions"`
	// HeldOnly says that there was no registry's list to add to what a mirror holds.
	HeldOnly bool `json:"heldOnly,omitempty"`
	// Outage says why not, if that may pass.
	Outage string `json:"outage,omitempty"`
	// Private says that the list took a credential for the registry.
	Private bool `json:"private,omitempty"`
}

// ProviderVersion is a version, and its platforms as OS_ARCH.
type ProviderVersion struct {
	Version   string   `json:"version"`
	Platforms []string `json:"platforms"`
}

// NewProviderVersions lists a provider's zips.
func NewProviderVersions(zips []tofudist.Package) ProviderVersions {
	list := ProviderVersions{Versions: []ProviderVersion{}}
	for _, v := range tofudist.VersionsOf(zips) {
		entry := ProviderVersion{Version: v.Number}
		for _, on := range v.Platforms {
			entry.Platforms = append(entry.Platforms, tofudist.Target(on))
		}
		list.Versions = append(list.Versions, entry)
	}
	return list
}

// Packages reverses [NewProviderVersions]. It passes over what could not be named.
func (l ProviderVersions) Packages(provider tofudist.Provider) []tofudist.Package {
	var zips []tofudist.Package
	for _, v := range l.Versions {
		for _, target := range v.Platforms {
			on, _ := tofudist.ParseTarget(target)
			zip := tofudist.Package{Provider: provider, Version: v.Version, Platform: on}
			if zip.IsValid() {
				zips = append(zips, zip)
			}
		}
	}
	return zips
}

// ProviderArchives is the network mirror protocol's description of one version.
type ProviderArchives struct {
	// Archives are by OS_ARCH.
	Archives map[string]ProviderArchive `json:"archives"`
	// Private is as in [ProviderVersions]. It is for a child mirror, and tofu ignores it.
	Private bool `json:"private,omitempty"`
}

// ProviderArchive is one platform's zip.
type ProviderArchive struct {
	// URL is relative to that of the description.
	URL    string   `json:"url"`
	Hashes []string `json:"hashes"`
}

// Digest returns what the zh: hash says, or zero.
func (a ProviderArchive) Digest() artifact.Digest {
	for _, hash := range a.Hashes {
		if digits, ok := strings.CutPrefix(hash, "zh:"); ok {
			digest, _ := artifact.ParseDigest(digits)
			return digest
		}
	}
	return artifact.Digest{}
}
