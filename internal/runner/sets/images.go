package sets

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
)

// Images returns those that the set will run, in full and sorted. A notice says where there may be more.
// It opens no state.
func (s *Set) Images(ctx context.Context) ([]string, error) {
	each(s.members, func(m *member) { s.open(ctx, m) })
	if err := s.problems("have problems"); err != nil {
		return nil, err
	}
	var resources []*deploy.Resource
	for _, m := range s.members {
		resources = append(resources, m.resource)
	}
	var all []string
	for i, surveyed := range deploy.SurveyAsLocked(ctx, resources) {
		found, err := s.imagesOf(ctx, surveyed)
		s.members[i].complain(err)
		all = append(all, found...)
	}
	slices.Sort(all)
	return slices.Compact(all), s.problems("have problems, so no list is given")
}

func (s *Set) imagesOf(ctx context.Context, surveyed deploy.Surveyed) (inFull []string, _ error) {
	if surveyed.Err != nil {
		return nil, surveyed.Err
	}
	found, gaps, err := surveyed.Resolver.Images(ctx, surveyed.Needs)
	if err != nil {
		return nil, err
	}
	for _, image := range found {
		if image == images.Injected {
			gaps = append(gaps, "a webhook chooses one as its pod is created")
			continue
		}
		name, err := images.Normalise(image)
		if err != nil {
			gaps = append(gaps, err.Error())
			continue
		}
		inFull = append(inFull, name)
	}
	for _, gap := range gaps {
		s.report.Noticef("%s may run more images: %s", surveyed.Label, gap)
	}
	return inFull, nil
}
