package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// recordOf has the mirror fetch a name, or with no name what a URL gives now.
func (e Exporter) recordOf(ctx context.Context, pin lockfile.Pin) (artifact.Record, error) {
	if pin.URL.IsZero() {
		return e.Mirror.Resolve(ctx, pin.Name, false)
	}
	request := download.Request{Address: pin.URL, Index: pin.Index}
	if !pin.Name.IsZero() {
		return e.Mirror.ResolveDownload(ctx, pin.Name, request)
	}
	answer, err := e.Mirror.Download(ctx, request)
	if answer.Stale != "" {
		e.Notice(fmt.Sprintf("Carrying an earlier copy of %s, which may be out of date: %s", pin.URL, answer.Stale))
	}
	return answer.Record, err
}

// listsOf returns the indexes and lists of tags in which a run with no lock would look for the pinned charts.
// The lock needs none of them, so one that cannot be had is only mentioned.
func (e Exporter) listsOf(ctx context.Context, p *Plan, pins []lockfile.Pin) (found []artifact.Record) {
	var lists []lockfile.Pin
	add := func(address download.Address) {
		list := lockfile.Pin{URL: address}
		if !address.IsZero() && !slices.Contains(lists, list) {
			lists = append(lists, list)
		}
	}
	for _, pin := range pins {
		add(pin.Index)
		if pin.URL.IsOCI() {
			add(pin.URL.Tags())
		}
	}
	for _, list := range lists {
		r, err := e.recordOf(ctx, list)
		if err != nil {
			e.Notice(fmt.Sprintf("Leaving out %s, which only a run with no lock needs: %v", list.URL, err))
			continue
		}
		p.refer(list.URL, r.Name)
		found = append(found, r)
	}
	return found
}

// refer has an address that moves give a name on the other side. The first word on an address counts.
func (p *Plan) refer(address download.Address, name artifact.Name) {
	inv := p.Inventory
	reference := download.Reference{URL: address, Name: name, Time: inv.Created}
	isSettled := slices.ContainsFunc(inv.References, func(r download.Reference) bool { return r.URL == address })
	if reference.IsValid() && !isSettled {
		inv.References = append(inv.References, reference)
	}
}

// settleReferences drops those whose names were left out.
func (p *Plan) settleReferences() {
	inv := p.Inventory
	inv.References = slices.DeleteFunc(inv.References, func(r download.Reference) bool { return !inv.Ensures(r.Name) })
}
