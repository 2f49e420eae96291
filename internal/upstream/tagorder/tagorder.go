// Package tagorder puts release tags, versions and names in the order in which people read them.
package tagorder

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

var fullRelease = regexp.MustCompile(`^v?\d+\.\d+\.\d+$`)

// FullReleases returns the tags of full releases, newest first.
// A tag with a suffix is a candidate, or holds one component or none.
func FullReleases(tags []string) []string {
	full := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !fullRelease.MatchString(tag) })
	slices.SortFunc(full, func(a, b string) int { return Compare(b, a) })
	return slices.Compact(full)
}

// Compare orders tags and versions from old to new, as people read them.
// Numbers count as numbers, and a leading v does not count. A candidate comes
// before its release, and any other suffix after it, since upstream cuts such
// tags from the release. Tags that start with a word come before all that do not.
func Compare(a, b string) int {
	x, y := parseTag(a), parseTag(b)
	switch {
	case x.prefix != "" && y.prefix == "":
		return -1
	case x.prefix == "" && y.prefix != "":
		return 1
	}
	return cmp.Or(
		strings.Compare(x.prefix, y.prefix),
		compareNaturally(x.version, y.version),
		cmp.Compare(x.stage, y.stage),
		compareNaturally(x.suffix, y.suffix),
		strings.Compare(a, b),
	)
}

type parsedTag struct {
	prefix, version, suffix string
	// stage is below zero before the release, and above it after.
	stage int
}

var (
	tagSyntax = regexp.MustCompile(`^(\D*?)v?(\d+(?:\.\d+)*)(.*)$`)
	// stages are the words of candidates, the earliest first.
	stages    = []string{"snapshot", "dev", "alpha", "beta", "pre", "preview", "rc"}
	firstWord = regexp.MustCompile(`^[-._]?([a-z]+)[-._]?`)
)

func parseTag(tag string) parsedTag {
	parts := tagSyntax.FindStringSubmatch(strings.ToLower(tag))
	if parts == nil {
		return parsedTag{prefix: tag}
	}
	t := parsedTag{prefix: parts[1], version: parts[2], suffix: parts[3]}
	if t.suffix != "" {
		t.stage = 1
	}
	if word := firstWord.FindStringSubmatch(t.suffix); word != nil && slices.Contains(stages, word[1]) {
		t.stage = slices.Index(stages, word[1]) - len(stages)
		t.suffix = t.suffix[len(word[0]):]
	}
	return t
}

// compareNaturally compares runs of digits by their value, and the text between them as text.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		x, y := firstRun(a), firstRun(b)
		a, b = a[len(x):], b[len(y):]
		order := strings.Compare(x, y)
		if isDigit(rune(x[0])) && isDigit(rune(y[0])) {
			x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
			order = cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// firstRun returns the digits that s starts with, or else all that comes before its first digit.
func firstRun(s string) string {
	digits := isDigit(rune(s[0]))
	if end := strings.IndexFunc(s, func(r rune) bool { return isDigit(r) != digits }); end >= 0 {
		return s[:end]
	}
	return s
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// CompareNames orders names by source, then from the oldest release to the newest, then by asset.
func CompareNames(a, b artifact.Name) int {
	return cmp.Or(
		strings.Compare(a.Source(), b.Source()),
		Compare(a.Tag(), b.Tag()),
		strings.Compare(a.Asset(), b.Asset()),
	)
}
