package sets

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
)

// problems puts all that is wrong into one report, or returns nil. verdict completes "2 of 5 manifests".
func (s *Set) problems(verdict string) error {
	all := slices.Clone(s.broken)
	for _, m := range s.members {
		if len(m.problems) > 0 {
			all = append(all, manifest.Broken{Where: m.manifest.Where(), Err: errors.Join(m.problems...)})
		}
	}
	if len(all) == 0 {
		return nil
	}
	if s.IsAlone() {
		return all[0].Err
	}
	return fmt.Errorf("%d of %d manifests %s\n%w", len(all), s.size(), verdict, errors.Join(grouped(all)...))
}

// grouped gives a problem once, however many manifests have it, as all do if no version is named.
func grouped(all []manifest.Broken) (report []error) {
	const most = 200
	var distinct []manifest.Broken
	repeats := map[string]int{}
	for _, broken := range all {
		if repeats[broken.Err.Error()] == 0 {
			distinct = append(distinct, broken)
		}
		repeats[broken.Err.Error()]++
	}
	for _, broken := range distinct[:min(len(distinct), most)] {
		where := broken.Where
		if others := repeats[broken.Err.Error()] - 1; others > 0 {
			where += fmt.Sprintf(" and %d more", others)
		}
		report = append(report, fmt.Errorf("in %s:\n%w", where, broken.Err))
	}
	if len(distinct) > most {
		report = append(report, fmt.Errorf("and in %d more", len(distinct)-most))
	}
	return report
}
