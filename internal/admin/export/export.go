// Package export makes a bundle from what a running mirror holds or can fetch.
// It runs beside the signing key, which the server never sees.
package export

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Request says what goes into a bundle.
type Request struct {
	// Lock and Wants are paths of files that name what to fetch. A want that cannot be had is left out.
	Lock, Wants string
	// Selection picks from what the mirror holds, by its Tags. An empty Source means any.
	Selection wire.Selection
	// Programs are local executables to add.
	Programs []string
	// Since is an earlier bundle or an inventory. The losses in an inventory count as wants.
	Since     string
	Originals bool
	// Trees writes format 2, in which an archive goes as its files if another version of it has crossed.
	Trees bool
}

// Exporter talks to a mirror.
type Exporter struct {
	Mirror *remote.Mirror
	Notice func(string)
}

// Plan gathers a bundle's objects in a folder below dir, or with no dir only measures them.
func (e Exporter) Plan(ctx context.Context, req Request, dir string) (*Plan, error) {
	if err := req.Selection.Validate(); err != nil {
		return nil, err
	}
	if req.Trees && req.Originals {
		return nil, fault.Invalid("--trees leaves out published bytes, and --originals carries them: pass one")
	}
	ctx = remote.ForUpkeep(ctx)
	// Asking for the decisions first also proves that the token may export.
	decisions, err := remote.Get[[]wire.Event](ctx, e.Mirror, "/v1/admin/decisions")
	if err != nil {
		return nil, err
	}
	p := newPlan(decisions)
	if req.Trees {
		p.Inventory.Format = bundle.TreeFormat
	}
	if err := e.gather(ctx, p, req, dir); err != nil {
		p.Close()
		return nil, err
	}
	sources, err := remote.Get[wire.Sources](ctx, e.Mirror, "/v1/sources")
	if err != nil {
		p.Close()
		return nil, err
	}
	p.settleDecisions(sources.Sources)
	return p, nil
}

// gather puts into the plan all that the request names.
func (e Exporter) gather(ctx context.Context, p *Plan, req Request, dir string) error {
	since, err := readSince(req.Since)
	if err != nil {
		return err
	}
	chosen, err := e.choose(ctx, p, req)
	if err != nil {
		return err
	}
	if err := e.addWants(ctx, p, req.Wants, since.Lost, chosen); err != nil {
		return err
	}
	items := inOrder(chosen)
	e.noteEmptyFiles(items)
	before := withoutLost(since.All(), items)
	if !req.Trees {
		before = slices.DeleteFunc(before, func(h bundle.Held) bool { return h.AsFiles })
	}
	p.buildOn(before)
	p.spool, err = newSpool(dir)
	if err != nil {
		return err
	}
	described, err := e.carryAll(ctx, p, items, req)
	if err != nil {
		return err
	}
	for _, path := range req.Programs {
		program, err := p.addProgram(path)
		if err != nil {
			return err
		}
		described = append(described, program)
	}
	if len(p.LeftOut) > 0 && len(described) == 0 && req.Since == "" {
		const format = "nothing that is wanted can be had, so no bundle is written:\n%w"
		return fmt.Errorf(format, errors.Join(p.LeftOut...))
	}
	if err := p.addRecords(described); err != nil {
		return err
	}
	p.addEarlier(before)
	p.settleReferences()
	if !req.Trees && !req.Originals {
		e.adviseTrees(p)
	}
	return nil
}

// readSince returns what the other side is known to have, which with no path is nothing.
func readSince(path string) (*bundle.Inventory, error) {
	if path == "" {
		return bundle.NewInventory(), nil
	}
	return bundle.ReadInventory(path)
}

// noteEmptyFiles warns of what an older importer takes for damage.
func (e Exporter) noteEmptyFiles(items []item) {
	const format = "%s is empty. If the other side calls the bundle damaged, upgrade it: --self carries the programs."
	for _, it := range items {
		if it.record.Content.Size == 0 {
			e.Notice(fmt.Sprintf(format, it.record.Name))
		}
	}
}
