package catalog_test

import (
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	block   = wire.Event{Kind: wire.Block, Subject: name.String(), Reason: "it is bad"}
	unblock = wire.Event{Kind: wire.Block, Subject: name.String(), Lifted: true}
)

func blocked(r *storetest.Replica) error { return tk.Must(r.Catalog.Decisions()).Blocked(tool.Record) }

func TestABlockNamesANameOrEitherDigest(t *testing.T) {
	t.Parallel()
	for _, subject := range []string{name.String(), tool.Digest().String(), tool.Record.Original.Digest.String()} {
		r := storetest.New(t)
		r.Decide(wire.Event{Kind: wire.Block, Subject: subject, Reason: "it is bad"})
		tk.Is(t, blocked(r), fault.ErrBlocked, subject, "it is bad")
	}
}

func TestALiftedDecisionIsHistoryAndNotInForce(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Decide(block)
	r.Decide(unblock)
	d := tk.Must(r.Catalog.Decisions())
	tk.Equal(t, "in force", len(d.InForce(wire.Block)), 0)
	tk.Equal(t, "in history", len(d.History(wire.Block)), 1)
}

func TestTheLastDecisionCountsWhateverItsClockSays(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	slow := r.Another()
	r.Decide(block)
	r.Clock.Advance(-time.Minute)
	slow.Decide(unblock)
	tk.OK(t, blocked(r.Another()))
}

func TestReplayingAnOldDecisionUndoesNothing(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Decide(block)
	old := unblock
	old.ID = wire.Stamp(time.Unix(1, 0))
	tk.Equal(t, "new the first time", tk.Must(r.Catalog.Replay(t.Context(), old)), true)
	tk.Equal(t, "new the second time", tk.Must(r.Catalog.Replay(t.Context(), old)), false)
	tk.Is(t, blocked(r), fault.ErrBlocked)
}

func TestADecisionThatTheStoreDidNotTakeIsNotInForce(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Fail("put", "events/")
	_, err := r.Catalog.Decide(t.Context(), block)
	tk.Is(t, err, artifact.ErrUnavailable)
	tk.OK(t, blocked(r))
}

func TestDecisionsInHandNeverChange(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Decide(block)
	held := tk.Must(r.Catalog.Decisions())
	r.Decide(unblock)
	tk.Is(t, held.Blocked(tool.Record), fault.ErrBlocked)
}

func TestAnEventIsReadOnce(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Another().Decide(block)
	refresh := func() { tk.OK(t, r.Catalog.RefreshDecisions(t.Context())) }
	tk.Equal(t, "calls", r.Calls(refresh), "list events, get events")
	tk.Equal(t, "calls the second time", r.Calls(refresh), "list events")
}

func TestFreshDecisionsHaveWhatAnotherReplicaJustDecided(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Another().Decide(block)
	r.Clock.Advance(time.Second) // past the pause between readings
	tk.Is(t, tk.Must(r.Catalog.FreshDecisions(t.Context())).Blocked(tool.Record), fault.ErrBlocked)
}

func TestPolicyIsTrustedOnlyForTheStatedTime(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Fail("list", "events/")
	r.Clock.Advance(storetest.MaxStale - time.Minute)
	tk.Is(t, r.Catalog.RefreshDecisions(t.Context()), artifact.ErrUnavailable)
	_, err := r.Catalog.Decisions()
	tk.OK(t, err)

	r.Clock.Advance(2 * time.Minute)
	_, err = r.Catalog.Decisions()
	tk.Is(t, err, artifact.ErrUnavailable, "out of date")

	r.Intercept(nil)
	tk.OK(t, r.Catalog.RefreshDecisions(t.Context()))
	_, err = r.Catalog.Decisions()
	tk.OK(t, err)
}

func TestNoCatalogOpensWithoutAllOfItsPolicy(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Decide(block)
	r.Damage(r.Keys("events/")[0])
	_, err := catalog.Open(t.Context(), r.CatalogOptions())
	tk.Is(t, err, artifact.ErrUnavailable, "load the policy")
}
