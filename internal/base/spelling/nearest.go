package spelling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const (
	// most is how many candidates are offered.
	most = 3
	// maxDistance is how many edits a candidate may be away, however long the text.
	maxDistance = 12
	// maxText bounds the work for a text that is no name at all.
	maxText = 600
)

// Nearest returns the few candidates that are near to text, nearest first. One that contains it is always near.
func Nearest(text string, candidates []string) []string {
	text = strings.ToLower(text[:min(len(text), maxText)])
	limit := min(len(text)/3+1, maxDistance)
	distances := map[string]int{}
	var near []string
	for _, candidate := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		lower := strings.ToLower(candidate)
		distance := levenshtein.Distance(text, lower, nil)
		if distance <= limit || strings.Contains(lower, text) {
			distances[candidate] = distance
			near = append(near, candidate)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), most)]
}

// Hint returns a clause that offers the result of [Nearest], to end a message with. It is empty if nothing is near.
func Hint(text string, candidates []string) string {
	near := Nearest(text, candidates)
	if len(near) == 0 {
		return ""
	}
	return "; the nearest: " + strings.Join(near, ", ")
}
