package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

const (
	maxLockName = 300
	// lookUpsAtOnce is how many of a lock's files are looked for in the store at a time.
	lookUpsAtOnce = 16
)

func isLock(e wire.Event) bool {
	return e.Kind == wire.Pin && strings.HasPrefix(e.Subject, wire.LockPrefix)
}

// PinLock keeps a lock's files from gc, in place of those that the same lock had before.
// The pin is one event, so that no other lock's pin can be lifted with it.
func (d *Decider) PinLock(ctx context.Context, by Actor, asked wire.Decision) (wire.Decided, error) {
	e, err := lockPin(asked)
	if err != nil {
		return wire.Decided{}, err
	}
	current, err := d.Catalog.FreshDecisions(ctx)
	if err != nil {
		return wire.Decided{}, err
	}
	// A pipeline may pin on every run, and events stay for ever.
	before, _ := current.Get(wire.Pin, e.Subject)
	isUnchanged := slices.Equal(before.Digests, e.Digests) && (e.Reason == "" || e.Reason == before.Reason)
	decided := wire.Decided{Event: before, Warning: released(before, e)}
	if !isUnchanged {
		decided.Event, err = d.record(ctx, by, e)
		if err != nil {
			return wire.Decided{}, err
		}
	}
	decided.Lacking, err = d.lacking(ctx, asked.Files)
	if err != nil {
		return wire.Decided{}, fmt.Errorf("the lock is pinned, but it is not known what of it is held: %w", err)
	}
	return decided, nil
}

// lockPin checks a request, and returns its event.
func lockPin(asked wire.Decision) (wire.Event, error) {
	name := strings.TrimPrefix(asked.Subject, wire.LockPrefix)
	if !isLock(asked.Event) || asked.Lifted {
		return wire.Event{}, fault.Invalid("only a pin takes files, and its subject starts with %s", wire.LockPrefix)
	}
	if name == "" || len(name) > maxLockName || strings.ContainsFunc(name, unicode.IsControl) {
		return wire.Event{}, fault.Invalid("a lock's name is one line of up to %d bytes: pass --as", maxLockName)
	}
	e := wire.Event{Kind: wire.Pin, Subject: asked.Subject, Reason: asked.Reason}
	for _, file := range asked.Files {
		if file.Name.IsZero() || file.Digest.IsZero() {
			return wire.Event{}, fault.Invalid("each file of a lock needs a name and a digest")
		}
		e.Digests = append(e.Digests, file.Digest)
	}
	slices.SortFunc(e.Digests, func(a, b artifact.Digest) int { return strings.Compare(a.Hex(), b.Hex()) })
	e.Digests = slices.Compact(e.Digests)
	return e, nil
}

// released says what a lock's new pin no longer keeps.
func released(before, after wire.Event) string {
	count := 0
	for _, digest := range before.Digests {
		if !slices.Contains(after.Digests, digest) {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	const format = "this lets go of %d of the files that %s pinned under that name on %s; " +
		"if that was another lock, pin each with its own --as"
	return fmt.Sprintf(format, count, before.Actor, before.Time.Format(time.DateTime))
}

func (d *Decider) lacking(ctx context.Context, files []wire.Pinned) ([]wire.Lack, error) {
	lacks := make([]wire.Lack, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookUpsAtOnce)
	for i, file := range files {
		group.Go(func() error {
			why, err := d.whyLacking(ctx, file)
			lacks[i] = wire.Lack{Name: file.Name, Why: why}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lacks, func(l wire.Lack) bool { return l.Why == "" }), nil
}

// whyLacking returns nothing for a file that the mirror can serve from its store.
func (d *Decider) whyLacking(ctx context.Context, file wire.Pinned) (string, error) {
	record, err := d.Catalog.Lookup(ctx, file.Name)
	isKnown := err == nil
	if errors.Is(err, artifact.ErrAbsent) {
		record = artifact.Record{Name: file.Name, Content: artifact.Blob{Digest: file.Digest}}
	} else if err != nil {
		return "", err
	}
	if record.Content.Digest != file.Digest {
		return fmt.Sprintf("the mirror has %s, and the lock %s", record.Content.Digest, file.Digest), nil
	}
	err = d.Policy.Check(policy.Operator, record)
	switch {
	case errors.Is(err, artifact.ErrRefused):
		return err.Error(), nil
	case err != nil:
		return "", err
	case !isKnown:
		return "not fetched yet", nil
	}
	isHeld, err := d.Ingest.Holds(ctx, record)
	if isHeld || err != nil {
		return "", err
	}
	return "collected or lost", nil
}
