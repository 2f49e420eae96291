package tfmodule

import (
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Requirement is a provider that a module needs, and which of its versions will do.
type Requirement struct {
	Provider tofudist.Provider
	// Constraint joins all that the module's folders ask for, as tofu writes it in a lock. It may be empty.
	Constraint string
	// Locked is the version in the module's own lock file, or empty.
	Locked string
	// Hashes are the h1: and zh: hashes that the lock file has for that version, from this provider's registry.
	Hashes []string
}

// Allows reports whether a version meets the constraint, and is the locked one if there is one.
// A pre-release meets only a constraint that names it exactly.
func (r Requirement) Allows(version string) bool {
	return (r.Locked == "" || version == r.Locked) && r.meets(version)
}

func (r Requirement) meets(version string) bool {
	terms, err := parseConstraint(r.Constraint)
	if err != nil {
		return false
	}
	parsed, ok := parseVersion(version)
	return ok && versions.MeetingConstraints(terms).Has(parsed)
}

// Choose returns the newest version that is allowed. Like tofu, it does not fall back on an older one when that
// lacks a platform, so that every machine chooses the same. A version that lists no platforms is not checked.
func (r Requirement) Choose(offered []tofudist.Version, platforms ...platform.Platform) (string, error) {
	if r.Locked != "" && !r.meets(r.Locked) {
		const format = "the module's %s has %s %s, which its constraint %q does not allow: " +
			"run `tofu init -upgrade` in the module, or change the constraint"
		return "", fault.Invalid(format, LockFile, r.Provider, r.Locked, r.Constraint)
	}
	allowed := slices.DeleteFunc(slices.Clone(offered), func(v tofudist.Version) bool { return !r.Allows(v.Number) })
	if len(allowed) == 0 {
		return "", r.nothingFits(offered)
	}
	newest := slices.MaxFunc(allowed, compareVersions)
	for _, on := range platforms {
		if len(newest.Platforms) > 0 && !slices.Contains(newest.Platforms, on) {
			const format = "%s %s is not published for %s, only for %s: use one of those, or another version"
			return "", fault.Absent(format, r.Provider, newest.Number, on, platformsOf(newest))
		}
	}
	return newest.Number, nil
}

func compareVersions(a, b tofudist.Version) int { return tofudist.CompareVersions(a.Number, b.Number) }

func platformsOf(version tofudist.Version) string {
	var names []string
	for _, on := range version.Platforms {
		names = append(names, on.String())
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func (r Requirement) nothingFits(offered []tofudist.Version) error {
	if len(offered) == 0 {
		return fault.Absent("no version of %s is on offer: check its source in the module", r.Provider)
	}
	onOffer := "only " + offered[0].Number + " is on offer"
	if len(offered) > 1 {
		oldest, newest := slices.MinFunc(offered, compareVersions), slices.MaxFunc(offered, compareVersions)
		onOffer = "those on offer go from " + oldest.Number + " to " + newest.Number
	}
	switch {
	case r.Locked != "":
		const format = "the module's %s asks for %s %s, and there is no such version (%s): " +
			"run `tofu init -upgrade` in the module, or use another release of it"
		return fault.Absent(format, LockFile, r.Provider, r.Locked, onOffer)
	case r.Constraint == "":
		const format = "%s has only pre-releases (%s): name one exactly in the module's required_providers"
		return fault.Absent(format, r.Provider, onOffer)
	}
	const format = "no version of %s meets the module's constraint %q (%s): " +
		"change the constraint, or use another release of the module"
	return fault.Absent(format, r.Provider, r.Constraint, onOffer)
}

// CheckHashes checks a package against the module's own lock file. One hash that matches is enough.
func (r Requirement) CheckHashes(h1 string, zip artifact.Digest) error {
	zh := tofudist.ZipHash(zip)
	if len(r.Hashes) == 0 || slices.Contains(r.Hashes, h1) || slices.Contains(r.Hashes, zh) {
		return nil
	}
	const format = "%s %s (%s, %s) matches no hash in the module's %s: either the package has been changed, " +
		"or that file was written for other platforms only, which `tofu providers lock -platform=OS_ARCH` mends"
	return fault.Corrupt(format, r.Provider, r.Locked, h1, zh, LockFile)
}
