package holdings

import (
	"errors"
	"iter"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// View is the holdings as one caller sees them.
type View struct {
	Catalog *catalog.Catalog
	Policy  *policy.Policy
	Caller  wire.Caller
}

// Item returns what a name's records stand for, unless the caller may not know of it.
// Whoever could read a name but for a block sees it as blocked. An admin sees whatever else is refused too.
func (v View) Item(records []artifact.Record) (Item, bool) {
	if len(records) == 0 {
		return Item{}, false
	}
	winner := v.Catalog.Winner(records)
	refusal := v.Policy.Check(v.Caller, winner)
	if !v.tells(refusal) {
		return Item{}, false
	}
	item := describe(winner)
	item.Refusal = refusal
	item.Block = v.BlockOn(winner)
	item.Records = records
	if len(records) > 1 {
		isHidden := func(r artifact.Record) bool { return !v.tells(v.Policy.Check(v.Caller, r)) }
		item.Records = slices.DeleteFunc(slices.Clone(records), isHidden)
		item.Replaced = len(item.Records) > 1 && v.Catalog.Undecided(item.Records)
	}
	return item, true
}

// tells reports whether the caller may know of what the policy answers with refusal, which may be nil.
func (v View) tells(refusal error) bool {
	switch {
	case refusal == nil:
		return true
	case errors.Is(refusal, fault.ErrBlocked) && !errors.Is(refusal, fault.ErrDenied):
		return true
	case errors.Is(refusal, policy.ErrOutOfReach):
		return false
	}
	return v.Caller.Scope.Allows(wire.Admin) && errors.Is(refusal, artifact.ErrRefused)
}

// BlockOn returns the block on a record, or nil.
func (v View) BlockOn(r artifact.Record) *wire.Event {
	d, err := v.Catalog.Decisions()
	if err != nil {
		return nil // the policy then refuses everything
	}
	if e, blocked := d.Block(r); blocked {
		return &e
	}
	return nil
}

// Named returns the item with a name. It is absent if the caller may not know of it.
func (v View) Named(name artifact.Name) (Item, error) {
	records, err := v.Catalog.IndexedRecords(name)
	if err != nil {
		return Item{}, err
	}
	item, ok := v.Item(records)
	if !ok {
		return Item{}, fault.Absent("the mirror does not hold %s, or you may not read it", name)
	}
	return item, nil
}

// Items yields those on a page of the index whose records keep accepts.
func (v View) Items(page index.Page, keep func([]artifact.Record) bool) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for records, err := range v.Catalog.Scan(page) {
			if err != nil {
				yield(Item{}, err)
				return
			}
			if !keep(records) {
				continue
			}
			if item, ok := v.Item(records); ok && !yield(item, nil) {
				return
			}
		}
	}
}

// Replaced returns the items with other bytes held aside, on which nobody has ruled.
func (v View) Replaced() ([]Item, error) {
	var replaced []Item
	for item, err := range v.Items(index.Page{Disputed: true}, v.Catalog.Undecided) {
		if err != nil {
			return nil, err
		}
		if item.Replaced {
			replaced = append(replaced, item)
		}
	}
	return replaced, nil
}
