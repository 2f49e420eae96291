// Package decide holds the rules by which an operator blocks, pins and approves, and issues and revokes
// tokens. It checks a decision, records it and audits it. Package policy applies what is in force.
package decide

import (
	"context"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// Decider takes operators' decisions. Set the fields before use.
type Decider struct {
	Catalog  *catalog.Catalog
	Policy   *policy.Policy
	Ingest   *ingest.Ingest
	Activity *activity.Log
}

// Actor is who decides, for the audit log.
type Actor struct{ Name, Address string }

// Decide checks a decision and records it. Of asked, only the kind, subject, value, reason and Lifted count.
func (d *Decider) Decide(ctx context.Context, by Actor, asked wire.Event) (wire.Decided, error) {
	current, err := d.Catalog.FreshDecisions(ctx)
	if err != nil {
		return wire.Decided{}, err
	}
	asked.Subject, err = d.respell(current, asked)
	if err != nil {
		return wire.Decided{}, err
	}
	e := wire.Event{Kind: asked.Kind, Lifted: asked.Lifted, Reason: asked.Reason}
	switch {
	case e.Kind == wire.Block:
		e.Subject, err = blockSubject(asked)
	case isLock(asked) && e.Lifted:
		e.Subject = asked.Subject
	case isLock(asked):
		err = fault.Invalid("a pin on a lock needs its files: use 'planton-mirror pin --lock FILE'")
	case e.Kind == wire.Pin:
		e.Subject, err = ParseSubject(asked.Subject)
	case e.Kind == wire.Approve && !e.Lifted:
		e.Subject, e.Value, err = d.approval(ctx, asked)
	case e.Kind == wire.Token && e.Lifted:
		e.Subject, err = tokenID(current, asked.Subject)
	default:
		err = fault.Invalid("a decision is a block, a pin, an approval, or the lifting of a block, a pin or a token")
	}
	if err != nil {
		return wire.Decided{}, err
	}
	if e.Kind == wire.Approve {
		e.Time, err = d.lastChange(ctx, e.Subject)
		if err != nil {
			return wire.Decided{}, err
		}
	}
	if e.Lifted {
		if err := d.checkInForce(current, e); err != nil {
			return wire.Decided{}, err
		}
	}
	e, err = d.record(ctx, by, e)
	if err != nil {
		return wire.Decided{}, err
	}
	return wire.Decided{Event: e, Warning: d.warningFor(ctx, current, e)}, nil
}

// checkInForce refuses to lift a decision that is not there.
func (d *Decider) checkInForce(current *catalog.Decisions, e wire.Event) error {
	if _, ok := current.Get(e.Kind, e.Subject); ok {
		return nil
	}
	if wider, blocked := d.blockOn(current, e.Subject); blocked && e.Kind == wire.Block {
		const format = "%s has no block of its own: it is refused by the block on %s, which is lifted only as a whole"
		return fault.Absent(format, e.Subject, wider.Subject)
	}
	var subjects []string
	for _, other := range current.InForce(e.Kind) {
		subjects = append(subjects, other.Subject)
	}
	return fault.Absent("no %s is in force for %s ('planton-mirror decisions' lists those that are)%s",
		e.Kind, e.Subject, spelling.Hint(e.Subject, subjects))
}

// record stores a decision, and audits it.
func (d *Decider) record(ctx context.Context, by Actor, e wire.Event) (wire.Event, error) {
	e.Actor = by.Name
	e, err := d.Catalog.Decide(ctx, e)
	if err != nil {
		return wire.Event{}, err
	}
	action := string(e.Kind)
	if e.Lifted {
		action = liftAction(e.Kind)
	}
	d.Activity.Add(wire.Entry{
		Actor:   by.Name,
		Address: by.Address,
		Action:  action,
		Subject: e.Subject,
		Detail:  strings.TrimSpace(e.Value + " " + e.Reason),
	})
	_ = d.Activity.Flush(ctx) // the event itself names its actor, and a failed flush is tried again
	return e, nil
}

func liftAction(kind wire.EventKind) string { return "lift-" + string(kind) }

// liftCommands are the commands that lift each kind of decision.
var liftCommands = map[string]wire.EventKind{"unblock": wire.Block, "unpin": wire.Pin, "revoke": wire.Token}

// AuditAction returns the audit log's word for a command. Any other word is its own.
func AuditAction(word string) string {
	if kind, ok := liftCommands[word]; ok {
		return liftAction(kind)
	}
	return word
}

// listedKinds leaves out the baselines, which are the mirror's own business.
var listedKinds = []wire.EventKind{wire.Block, wire.Approve, wire.Pin, wire.Token, wire.Define, wire.Newest}

// List returns the last word on every subject of a kind, or of all kinds if that is
// empty. Withdrawals are included, so that they can travel. Tokens' hashes are not.
func (d *Decider) List(ctx context.Context, only wire.EventKind) ([]wire.Event, error) {
	current, err := d.Catalog.FreshDecisions(ctx)
	if err != nil {
		return nil, err
	}
	events := []wire.Event{}
	for _, kind := range listedKinds {
		if only != "" && kind != only {
			continue
		}
		for _, e := range current.History(kind) {
			if e.Grant != nil {
				e.Grant = &wire.Grant{Caller: e.Grant.Caller, Expires: e.Grant.Expires}
			}
			events = append(events, e)
		}
	}
	return events, nil
}
