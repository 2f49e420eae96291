package tofudist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// IsPrerelease reports whether a version has a suffix such as -rc1.
func IsPrerelease(version string) bool { return semver.Prerelease("v"+version) != "" }

// ParseTarget reverses [Target], for any platform that a provider may be built for.
func ParseTarget(text string) (platform.Platform, bool) {
	parts := targetSyntax.FindStringSubmatch(text + ".zip")
	if parts == nil {
		return platform.Platform{}, false
	}
	return platform.Platform{OS: parts[1], Arch: parts[2]}, true
}

// IsValid reports whether a package has a name, from which it can be told again.
func (p Package) IsValid() bool {
	on, ok := ParseTarget(Target(p.Platform))
	if !ok || on != p.Platform {
		return false
	}
	_, err := p.Name()
	return err == nil
}

// VersionsOf groups one provider's zips by their version, oldest first. A zip may be given twice.
func VersionsOf(zips []Package) []Version {
	platforms := map[string][]platform.Platform{}
	for _, zip := range zips {
		if !slices.Contains(platforms[zip.Version], zip.Platform) {
			platforms[zip.Version] = append(platforms[zip.Version], zip.Platform)
		}
	}
	var versions []Version
	for number, list := range platforms {
		slices.SortFunc(list, func(a, b platform.Platform) int { return strings.Compare(Target(a), Target(b)) })
		versions = append(versions, Version{Number: number, Platforms: list})
	}
	slices.SortFunc(versions, func(a, b Version) int {
		return cmp.Or(CompareVersions(a.Number, b.Number), strings.Compare(a.Number, b.Number))
	})
	return versions
}

// Packages reverses [VersionsOf].
func (p Provider) Packages(versions []Version) []Package {
	var zips []Package
	for _, v := range versions {
		for _, on := range v.Platforms {
			zips = append(zips, Package{Provider: p, Version: v.Number, Platform: on})
		}
	}
	return zips
}

// ZipNamed returns the name of the provider's zip that has a file name.
func (p Provider) ZipNamed(file string) (artifact.Name, bool) {
	// Neither a type nor a version has an underscore.
	_, rest, _ := strings.Cut(file, "_")
	version, _, _ := strings.Cut(rest, "_")
	name, err := artifact.NewName(p.Source(), version, file)
	if err != nil {
		return artifact.Name{}, false
	}
	_, ok := PackageOf(name)
	return name, ok
}

var builtFor = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:terraform-provider-.+|tofu)_[^_]+_([a-z]+)_([a-z0-9]+)\.(?:zip|tar\.gz)`)
})

// PlatformOf returns the platform of a provider's or the CLI's archive, or of a signature beside it.
func PlatformOf(asset string) (platform.Platform, bool) {
	parts := builtFor().FindStringSubmatch(asset)
	if parts == nil {
		return platform.Platform{}, false
	}
	return platform.Platform{OS: parts[1], Arch: parts[2]}, true
}
