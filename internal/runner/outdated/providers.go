package outdated

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// provider returns a row for each constraint under which the lock's modules use a version.
func (s *survey) provider(ctx context.Context, row Row) (rows []Row) {
	provider, _ := tofudist.ProviderOf(row.Source) // checked when the lock was read
	offer, wasAsked := s.offers[provider]
	if !wasAsked {
		offer.value, offer.err = s.project.Fetcher.ProviderOffer(ctx, provider)
		s.offers[provider] = offer
	}
	if offer.err != nil {
		return []Row{row.unknown(offer.err.Error())}
	}
	for _, module := range s.project.Pins.Lock.Modules {
		if version, _ := module.Needed(provider); version != row.Locked {
			continue
		}
		next := s.forModule(ctx, row, module, offer.value)
		if !slices.Contains(rows, next) {
			rows = append(rows, next)
		}
	}
	if len(rows) > 0 {
		return rows
	}
	row = row.allowing(tfmodule.Requirement{Provider: provider}, offer.value)
	if row.Status == Outdated {
		row.Status = Held
		row.Note = "no module needs it; 'planton lock --provider' moves it"
	}
	return []Row{row}
}

func (s *survey) forModule(ctx context.Context, row Row, module lockfile.Entry, offer fetch.Offer) Row {
	needs, err := s.needsOf(ctx, module)
	if err != nil {
		return row.unknown(fmt.Sprintf("read what the module %s allows: %v", module.Name, err))
	}
	i := slices.IndexFunc(needs, func(need tfmodule.Requirement) bool { return need.Provider.String() == row.Name })
	if i < 0 {
		return row.unknown(fmt.Sprintf("the module %s does not name it: run 'planton lock' again", module.Name))
	}
	return row.allowing(needs[i], offer)
}

func (s *survey) needsOf(ctx context.Context, module lockfile.Entry) ([]tfmodule.Requirement, error) {
	key := module.Source + " " + module.Name
	if known, ok := s.needs[key]; ok {
		return known, nil
	}
	needs, err := engines.ProvidersOf(ctx, s.project, module)
	if err != nil {
		return nil, err
	}
	s.needs[key] = needs
	return needs, nil
}

// allowing completes a provider's row with the newest version that meets a requirement.
func (row Row) allowing(need tfmodule.Requirement, offer fetch.Offer) Row {
	allowed, err := need.Choose(offer.Versions)
	if err != nil {
		return row.unknown(err.Error())
	}
	row = row.against(allowed, tofudist.CompareVersions(allowed, row.Locked) > 0, offer.Confirmed)
	newest, err := tfmodule.Requirement{Provider: need.Provider}.Choose(offer.Versions)
	if err != nil || row.Status == Unknown || tofudist.CompareVersions(newest, allowed) <= 0 {
		return row
	}
	if row.Status == Current {
		row.Status = Held
	}
	outside := fmt.Sprintf("%s is out, but its module requires %s", newest, cmp.Or(need.Locked, need.Constraint))
	row.Note = strings.TrimSuffix(outside+"; "+row.Note, "; ")
	return row
}
