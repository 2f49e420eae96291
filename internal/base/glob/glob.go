// Package glob matches text against lists of shell patterns.
package glob

import (
	"path"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Matches reports whether any of the shell patterns matches s. A lone * matches all.
func Matches(patterns []string, s string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, s)
		return ok || pattern == "*"
	})
}

// Check reports the first malformed shell pattern.
func Check(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fault.Invalid(
				"%q is not a pattern: use * for any text, ? for one character and [a-z] for a range", pattern)
		}
	}
	return nil
}
