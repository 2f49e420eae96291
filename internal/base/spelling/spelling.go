// Package spelling compares words as people type them, and finds what a mistyped one may have meant.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Fold returns a kind or field name without its case and separators.
func Fold(word string) string {
	return strings.ToLower(separators.Replace(word))
}

// Same reports whether two words differ only in their case and separators.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Distance counts the edits between two words, leaving out their case and separators.
func Distance(a, b string) int { return levenshtein.Distance(Fold(a), Fold(b), nil) }

// Suggest returns `; did you mean "x"?` for the candidate nearest to word, if one is near.
// It is for single words, such as keys and kinds. For names and paths, use [Hint].
func Suggest(word string, candidates []string) string {
	const longestWord, mostEdits = 100, 4
	best := ""
	bestDistance := min(len(word)/3+1, mostEdits) + 1
	for _, candidate := range candidates {
		distance := Distance(word[:min(len(word), longestWord)], candidate)
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
