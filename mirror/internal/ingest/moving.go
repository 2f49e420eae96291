package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	// stalePatience is how long a caller waits for the origin when there is an earlier answer to give.
	stalePatience = 8 * time.Second
	// followedFor is how long an address's validators are kept in memory. They may be newer than its note's.
	followedFor = 30 * 24 * time.Hour
)

// followed is the last word on an address that moves.
type followed struct {
	// reference is zero if the address never gave anything.
	reference download.Reference
	// stale says why the reference could not be confirmed, and err why it may not be served.
	stale string
	err   error
	// until is when the origin is asked again.
	until time.Time
}

// follow is Download for an address that moves.
func (in *Ingest) follow(ctx context.Context, r download.Request) (wire.Download, error) {
	if in.supply.Offline() {
		return in.followOffline(ctx, r)
	}
	last, _ := in.followed.Get(r.Address)
	if in.clock.Now().Before(last.until) {
		return in.answerBy(ctx, last)
	}
	brief, cancel := context.WithTimeout(ctx, stalePatience)
	defer cancel()
	err := in.revalidateShared(brief, r)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		if held, err := in.heldReference(ctx, r.Address); err == nil {
			return in.answerBy(ctx, followed{reference: held, stale: r.Address.Host() + " is slow to answer"})
		}
		err = in.revalidateShared(ctx, r)
	}
	if err != nil {
		return wire.Download{}, err
	}
	last, _ = in.followed.Get(r.Address)
	return in.answerBy(ctx, last)
}

func (in *Ingest) followOffline(ctx context.Context, r download.Request) (wire.Download, error) {
	held, err := in.heldReference(ctx, r.Address)
	if errors.Is(err, artifact.ErrAbsent) {
		in.activity.WantDownload(r)
		return wire.Download{}, supply.NotHeld(r.Address)
	}
	return in.answerBy(ctx, followed{reference: held, err: err})
}

func (in *Ingest) answerBy(ctx context.Context, f followed) (wire.Download, error) {
	if f.err != nil {
		return wire.Download{}, f.err
	}
	if f.reference.Name.IsZero() {
		return wire.Download{}, fault.Unavailable("the mirror is too busy to remember the answer; try again")
	}
	record, err := in.catalog.Lookup(ctx, f.reference.Name)
	return wire.Download{Record: record, Stale: f.stale}, err
}

// heldReference returns the newest note, which may be another replica's. It is absent if its name has no record.
func (in *Ingest) heldReference(ctx context.Context, address download.Address) (download.Reference, error) {
	held, err := in.catalog.Reference(ctx, address)
	if err != nil {
		return download.Reference{}, err
	}
	if _, err := in.catalog.Lookup(ctx, held.Name); err != nil {
		return download.Reference{}, err
	}
	return held, nil
}

// revalidateShared leaves the outcome in followed.
func (in *Ingest) revalidateShared(ctx context.Context, r download.Request) error {
	return in.group.Share(ctx, "follow "+r.Address.String(), func(ctx context.Context) error {
		last, _ := in.followed.Get(r.Address)
		if !in.clock.Now().Before(last.until) {
			in.followed.Put(r.Address, in.revalidate(ctx, r, last.reference), followedFor)
		}
		return nil
	})
}

func (in *Ingest) revalidate(ctx context.Context, r download.Request, remembered download.Reference) followed {
	held, err := in.heldReference(ctx, r.Address)
	if errors.Is(err, artifact.ErrUnavailable) && !remembered.Name.IsZero() {
		return followed{reference: remembered, stale: err.Error()}
	}
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return followed{err: err}
	}
	if held.Name == remembered.Name {
		held.Validators = remembered.Validators
	}
	now, err := in.askAgain(ctx, r, held)
	// A login screen, or an empty answer, is an origin that is away too.
	isAway := errors.Is(err, artifact.ErrUnavailable) || errors.Is(err, artifact.ErrCorrupt)
	switch {
	case err == nil:
		now.until = in.clock.Now().Add(in.revalidateAfter)
		return now
	case isAway && !held.Name.IsZero():
		return followed{reference: held, stale: err.Error(), until: in.clock.Now().Add(in.revalidateAfter)}
	case errors.Is(err, artifact.ErrAbsent):
		return followed{reference: held, err: err, until: in.clock.Now().Add(min(absentFor, in.revalidateAfter))}
	}
	return followed{reference: held, err: err}
}

// askAgain stores what an address gives now, and then notes it if that is another name than is held.
func (in *Ingest) askAgain(ctx context.Context, r download.Request, held download.Reference) (followed, error) {
	ask := in.askOrigin
	if in.supply.Parent() != nil {
		ask = in.askParent
	}
	now, err := ask(ctx, r, held)
	if err != nil || now.reference.Name == held.Name {
		return now, err
	}
	now.reference, err = in.catalog.Refer(ctx, now.reference, held)
	if err == nil && r.Address.IsIndex() && in.supply.Parent() == nil {
		in.group.Go(func(ctx context.Context) { in.compareHeldCharts(ctx, now.reference) })
	}
	return now, err
}

func (in *Ingest) askParent(ctx context.Context, r download.Request, _ download.Reference) (followed, error) {
	answer, err := in.supply.Parent().Download(ctx, r)
	in.supply.note(ctx, in.supply.aboutAddress(r.Address), err)
	if err != nil {
		return followed{}, FromOrigin(err)
	}
	name := answer.Record.Name
	err = in.await(ctx, order{name: name, address: r.Address, form: Original})
	return followed{reference: download.Reference{URL: r.Address, Name: name}, stale: answer.Stale}, err
}

func (in *Ingest) askOrigin(ctx context.Context, r download.Request, held download.Reference) (followed, error) {
	question := in.supply.aboutAddress(r.Address)
	staged, validators, err := in.stageIfChanged(ctx, r.Address, held)
	if errors.Is(err, downloader.ErrUnchanged) {
		return followed{reference: held}, in.noteOutcome(ctx, question, nil)
	}
	if err != nil {
		return followed{}, in.noteOutcome(ctx, question, err)
	}
	defer staged.Discard()
	now := download.Reference{URL: r.Address, Name: staged.Record.Name, Time: held.Time, Validators: validators}
	if now.Name == held.Name {
		return followed{reference: now}, in.noteOutcome(ctx, question, nil)
	}
	listed, err := in.listedDigest(ctx, r)
	if err != nil {
		return followed{}, err
	}
	if err := checkListed(staged, r.Address, listed); err != nil {
		return followed{}, in.noteOutcome(ctx, question, err)
	}
	if _, err := in.Commit(ctx, staged, policy.Operator.Name); err != nil {
		return followed{}, err
	}
	in.noteFetched(now.Name)
	return followed{reference: now}, in.noteOutcome(ctx, question, nil)
}

func (in *Ingest) stageIfChanged(
	ctx context.Context, address download.Address, held download.Reference,
) (*Staged, download.Validators, error) {
	if err := in.downloads.Acquire(ctx, 1); err != nil {
		return nil, download.Validators{}, work.ErrClosed
	}
	defer in.downloads.Release(1)
	return in.stageAnswer(ctx, downloader.Question{Address: address, Known: held.Validators, Once: !held.Name.IsZero()})
}
