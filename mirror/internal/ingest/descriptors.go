package ingest

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// isDerived reports whether a name is made here, from another. No origin has it, and it needs none.
func isDerived(name artifact.Name) bool {
	_, ok := derivation.KindOf(name)
	return ok
}

// finder returns the record of an asset that descriptors may be derived from.
type finder func(context.Context, artifact.Name) (artifact.Record, error)

// stageDescriptors takes a kind's descriptors from the parent, or else derives them.
func (in *Ingest) stageDescriptors(ctx context.Context, src source.Source, fill *Fill) (*Staged, error) {
	name := fill.order.name
	if in.supply.Offline() {
		staged, err := in.derive(ctx, src, name, in.heldOnly)
		if !errors.Is(err, supply.ErrOffline) {
			return staged, err
		}
		if !fill.order.again {
			in.activity.Want(name)
		}
		return nil, supply.NotHeld(name)
	}
	parent, hasParent := in.supply.unwatched(src).(supply.Mirror)
	if !hasParent {
		return in.derive(ctx, src, name, in.resolverFor(fill))
	}

	staged, parentErr := in.descriptorsFromParent(ctx, parent, fill)
	if errors.Is(parentErr, artifact.ErrAbsent) {
		return in.derive(ctx, src, name, in.resolverFor(fill)) // the parent may be too old to derive them
	}
	if !errors.Is(parentErr, artifact.ErrUnavailable) {
		return staged, parentErr
	}
	staged, err := in.derive(ctx, src, name, in.heldOnly)
	if errors.Is(err, supply.ErrOffline) {
		return nil, parentErr
	}
	return staged, err
}

func (in *Ingest) descriptorsFromParent(ctx context.Context, parent supply.Mirror, fill *Fill) (*Staged, error) {
	if err := in.downloads.Acquire(ctx, 1); err != nil {
		return nil, work.ErrClosed
	}
	defer in.downloads.Release(1)
	staged, err := in.fromParent(ctx, parent, fill)
	fill.askedOrigin = err == nil
	name := fill.order.name
	return staged, in.noteOutcome(ctx, in.supply.about(source.Source{Name: name.Source()}, name.String()), err)
}

// resolverFor returns the finder that fetches, and notes in the fill if it had to.
func (in *Ingest) resolverFor(fill *Fill) finder {
	return func(ctx context.Context, name artifact.Name) (artifact.Record, error) {
		began := time.Now()
		r, err := in.Resolve(ctx, name)
		fill.askedOrigin = in.FetchedSince(name, began)
		return r, err
	}
}

// heldOnly is the finder of a mirror that can ask nobody. It cannot know that a name is absent.
func (in *Ingest) heldOnly(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	r, err := in.catalog.Lookup(ctx, name)
	if errors.Is(err, artifact.ErrAbsent) {
		return r, supply.NotHeld(name)
	}
	return r, err
}

func (in *Ingest) derive(ctx context.Context, src source.Source, name artifact.Name, find finder) (*Staged, error) {
	var staged *Staged
	err := derivation.Search(src, name, func(inputName artifact.Name) error {
		if err := in.policy.CheckName(policy.Operator, inputName); err != nil {
			return err
		}
		input, err := find(ctx, inputName)
		if err != nil {
			return err
		}
		if err := in.policy.Check(policy.Operator, input); err != nil {
			return err
		}
		staged, err = in.deriveFrom(ctx, input, name)
		return err
	})
	return staged, err
}

func (in *Ingest) deriveFrom(ctx context.Context, input artifact.Record, name artifact.Name) (*Staged, error) {
	content, err := in.OpenContent(ctx, input)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, fault.New(fault.ErrOrigin, "%w", err) // the release did have it, so no other input will do
	}
	if err != nil {
		return nil, err
	}
	defer content.Close()

	// One at a time, since a catalog's descriptors are read into memory.
	in.deriving.Lock()
	defer in.deriving.Unlock()
	if ctx.Err() != nil {
		return nil, work.ErrClosed
	}
	kind, _ := derivation.KindOf(name)
	set, err := schema.Derive(input, content, kind)
	if err != nil {
		return nil, err
	}
	staged, err := in.Stage(ctx, name, bytes.NewReader(set))
	if err != nil {
		return nil, err
	}
	staged.Record.From = derivation.From(input)
	staged.Record.Private = input.Private
	return staged, nil
}
