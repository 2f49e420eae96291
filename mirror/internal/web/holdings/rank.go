package holdings

import (
	"cmp"
	"slices"
	"strings"
)

// rank puts first the titles that are a word of the search, then those that end in one. Each goes newest first.
func (v View) rank(items []Item, terms []term) error {
	releases, err := v.Catalog.Releases()
	if err != nil {
		return err
	}
	slices.SortStableFunc(releases, NewestFirst)
	type release struct{ source, tag string }
	ages := map[release]int{}
	for i, r := range releases {
		ages[release{r.Source, r.Tag}] = i
	}
	type key struct{ distance, age, index int }
	keys := make([]key, len(items))
	for i, item := range items {
		name := item.Record.Name
		age := ages[release{name.Source(), name.Tag()}]
		keys[i] = key{distance(item.Title, terms), age, i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		return cmp.Or(a.distance-b.distance, a.age-b.age, a.index-b.index)
	})
	unsorted := slices.Clone(items)
	for i, k := range keys {
		items[i] = unsorted[k.index]
	}
	return nil
}

func distance(title string, terms []term) int {
	title = fold(title)
	best := 2
	for _, t := range terms {
		switch {
		case t.folded == "":
		case title == t.folded:
			return 0
		case strings.HasSuffix(title, t.folded):
			best = 1
		}
	}
	return best
}
