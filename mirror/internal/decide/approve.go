package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// approval checks that a name has been seen with the content that is asked for, and returns
// both in their one spelling. With no content given, it means the one that is held aside.
func (d *Decider) approval(ctx context.Context, asked wire.Event) (subject, content string, err error) {
	name, err := artifact.ParseName(asked.Subject)
	if err != nil {
		return "", "", fault.Invalid("%w", err)
	}
	var digest artifact.Digest
	if err := digest.UnmarshalText([]byte(asked.Value)); err != nil {
		return "", "", fault.Invalid("%w", err)
	}
	matching, err := d.candidates(ctx, name, digest)
	if err != nil {
		return "", "", err
	}
	switch len(matching) {
	case 0:
		return "", "", fault.Absent("no such bytes are held aside for %s, or can be had from its origin; "+
			"'planton-mirror ls --changed' lists what is", name)
	case 1:
		return name.String(), matching[0], nil
	}
	return "", "", fault.Invalid("%s has several candidates; name one of %s", name, strings.Join(matching, ", "))
}

// lastChange returns when a name last got other bytes, by the clock of the replica that saw them.
// An approval must be later, or the name would stay on the list of changed ones.
func (d *Decider) lastChange(ctx context.Context, subject string) (time.Time, error) {
	name, err := artifact.ParseName(subject)
	if err != nil {
		return time.Time{}, err
	}
	records, err := d.Catalog.Records(ctx, name)
	if err != nil || len(records) == 0 {
		return time.Time{}, err
	}
	return records[len(records)-1].FirstSeen, nil
}

// candidates is heldCandidates that asks the origin if there are none:
// it may have been mended, or be a parent that has approved other bytes.
func (d *Decider) candidates(ctx context.Context, name artifact.Name, digest artifact.Digest) ([]string, error) {
	matching, err := d.heldCandidates(ctx, name, digest)
	if err != nil || len(matching) > 0 {
		return matching, err
	}
	_, err = d.Ingest.Refetch(ctx, name, artifact.Digest{})
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("no such bytes are held aside, so the origin was asked: %w", err)
	}
	return d.heldCandidates(ctx, name, digest)
}

// heldCandidates returns the contents of a name that a digest may mean.
// A zero one means those that are held aside, or if there are none all but the one that is served.
func (d *Decider) heldCandidates(ctx context.Context, name artifact.Name, digest artifact.Digest) ([]string, error) {
	records, err := d.Catalog.Reload(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, fault.Absent("%s matches nothing that the mirror holds%s", name, d.Catalog.Hint(name.String()))
	}
	states := d.Catalog.States(records)
	implied := wire.PassedOver
	if slices.Contains(states, wire.HeldAside) {
		implied = wire.HeldAside
	}
	var matching []string
	for i, record := range records {
		named := record.Content.Digest == digest || record.Original.Digest == digest
		if named || digest.IsZero() && states[i] == implied {
			matching = append(matching, record.Content.Digest.String())
		}
	}
	slices.Sort(matching)
	return slices.Compact(matching), nil
}

// Approved returns the records that an operator has chosen and the caller may read, so that a child can learn of them.
func (d *Decider) Approved(ctx context.Context, caller wire.Caller) ([]artifact.Record, error) {
	current, err := d.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	approved := []artifact.Record{}
	for _, e := range current.InForce(wire.Approve) {
		name, err := artifact.ParseName(e.Subject)
		if err != nil || !d.Catalog.Indexed(name) {
			continue // a bundle carries approvals of names that it does not
		}
		record, err := d.Catalog.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if d.Policy.Check(caller, record) == nil {
			approved = append(approved, record)
		}
	}
	return approved, nil
}
