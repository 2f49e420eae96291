package helmrepo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Wish is the version that a program asks for.
type Wish struct {
	// Version is one version, a range, or empty for the newest.
	Version string
	// Devel lets the newest be a pre-release.
	Devel bool
}

// IsExact reports whether the wish names one version, so that a registry is not asked for its tags.
func (w Wish) IsExact() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(w.Version, "v"))
	return err == nil
}

// Among returns the version that is spelt as the wish, or else the newest that it allows.
func (w Wish) Among(versions []string) (string, error) {
	if w.Version != "" && slices.Contains(versions, w.Version) {
		return w.Version, nil
	}
	constraint, err := semver.NewConstraint(w.constraint())
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range", w.Version)
	}
	var parsed []*semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	if len(parsed) == 0 {
		return "", errors.New("it has no versions")
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	i := slices.IndexFunc(parsed, constraint.Check)
	if i < 0 {
		newest := parsed[0].Original()
		return "", fmt.Errorf("no version is %s; the newest is %s", cmp.Or(w.Version, "a release"), newest)
	}
	return parsed[i].Original(), nil
}

func (w Wish) constraint() string {
	switch {
	case w.Version != "":
		return w.Version
	case w.Devel:
		return ">0.0.0-0"
	}
	return "*"
}

// TagOf returns the OCI tag of a chart's version. A tag cannot hold a plus.
func TagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

// VersionOf reverses [TagOf].
func VersionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }
