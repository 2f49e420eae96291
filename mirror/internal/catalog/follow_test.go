package catalog_test

import (
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// scanned returns a replica whose index is complete.
func scanned(t *testing.T) *storetest.Replica {
	r := storetest.New(t)
	tk.OK(t, r.Catalog.Rescan(t.Context()))
	return r
}

func TestARescanRebuildsTheIndexFromTheStore(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	sliced := storetest.Tool("flagd/v1", 1)
	r.Another().Append(sliced)
	tk.Equal(t, "complete before", r.Catalog.Complete(), false)
	tk.OK(t, r.Catalog.Rescan(t.Context()))
	tk.Equal(t, "complete after", r.Catalog.Complete(), true)
	tk.Equal(t, "indexed", r.Catalog.Indexed(sliced.Record.Name), true)
}

func TestARescanReadsOnlyWhatTheIndexLacks(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Append(tool)
	r.Another().Append(newer)
	calls := r.Calls(func() { tk.OK(t, r.Catalog.Rescan(t.Context())) })
	tk.Equal(t, "calls", calls, "list records, get records")
}

func TestARescanThatFailsLeavesTheIndexIncomplete(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Another().Append(tool)
	r.Fail("get", "records/")
	tk.Is(t, r.Catalog.Rescan(t.Context()), artifact.ErrUnavailable)
	tk.Equal(t, "complete", r.Catalog.Complete(), false)
}

func TestARescanLeavesOutAllOfANameWithADamagedRecord(t *testing.T) {
	t.Parallel()
	writer := storetest.New(t)
	writer.Append(tool)
	writer.Append(replacement)
	writer.Append(newer)
	writer.Damage(writer.Keys("records/")[0])
	r := writer.Another()
	tk.OK(t, r.Catalog.Rescan(t.Context()))
	tk.Equal(t, "the damaged name is indexed", r.Catalog.Indexed(name), false)
	tk.Equal(t, "the other is indexed", r.Catalog.Indexed(newer.Record.Name), true)
	unreadable := r.Catalog.Unreadable()
	if len(unreadable) != 1 || unreadable[0].Name != name {
		t.Errorf("unreadable: got %v, want only %s", unreadable, name)
	}
}

func TestARescanPassesOverKeysThatAreNoName(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Write("records/readme", "x")
	tk.OK(t, r.Catalog.Rescan(t.Context()))
	tk.Equal(t, "unreadable names", len(r.Catalog.Unreadable()), 0)
}

func TestTheJournalIsReadAgainOnlyOnceItIsOldEnough(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	r.Another().Append(tool)
	r.Clock.Advance(59 * time.Minute)
	tk.OK(t, r.Catalog.CatchUp(t.Context(), time.Hour))
	tk.Equal(t, "indexed just before", r.Catalog.Indexed(name), false)
	r.Clock.Advance(2 * time.Minute)
	tk.OK(t, r.Catalog.CatchUp(t.Context(), time.Hour))
	tk.Equal(t, "indexed just after", r.Catalog.Indexed(name), true)
}

func TestANoteIsReadOnce(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	r.Another().Append(tool)
	catchUp := func() { tk.OK(t, r.Catalog.CatchUp(t.Context(), 0)) }
	tk.Equal(t, "calls", r.Calls(catchUp), "list journal, get journal")
	tk.Equal(t, "calls the second time", r.Calls(catchUp), "list journal")
}

func TestAWritersClockMayBeFiveMinutesBehind(t *testing.T) {
	t.Parallel()
	for behind, want := range map[time.Duration]bool{4 * time.Minute: true, 6 * time.Minute: false} {
		r := scanned(t)
		r.Clock.Advance(-behind)
		r.Another().Append(tool)
		r.Clock.Advance(behind)
		tk.OK(t, r.Catalog.CatchUp(t.Context(), 0))
		tk.Equal(t, "indexed from "+behind.String()+" behind", r.Catalog.Indexed(name), want)
	}
}

func TestADamagedNoteCallsForARescan(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	r.Another().Append(tool)
	r.Damage(r.Keys(catalog.JournalPrefix)[0])
	tk.Is(t, r.Catalog.CatchUp(t.Context(), 0), artifact.ErrCorrupt)
	tk.Equal(t, "complete", r.Catalog.Complete(), false)
	tk.OK(t, r.Catalog.Rescan(t.Context()))
	tk.OK(t, r.Catalog.CatchUp(t.Context(), 0))
}

func TestAnIndexIsTrustedUntilAnHourBeforeItsJournalEnds(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	r.Clock.Advance(7*storetest.Day - time.Hour - time.Minute)
	tk.Equal(t, "complete just before", restart(t, r).Complete(), true)
	r.Clock.Advance(2 * time.Minute)
	tk.Equal(t, "complete just after", restart(t, r).Complete(), false)
}

func TestTheCheckpointIsSavedOnceAnHour(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	old := tk.Must(r.Index.Checkpoint())
	r.Clock.Advance(59 * time.Minute)
	tk.OK(t, r.Catalog.CatchUp(t.Context(), 0))
	tk.Equal(t, "the checkpoint just before", tk.Must(r.Index.Checkpoint()), old)
	r.Clock.Advance(2 * time.Minute)
	tk.OK(t, r.Catalog.CatchUp(t.Context(), 0))
	if got := tk.Must(r.Index.Checkpoint()); got == old {
		t.Errorf("the checkpoint just after: got %s, want a later one", got)
	}
}

func TestAnIndexOfAnotherStoreIsEmptied(t *testing.T) {
	t.Parallel()
	r := scanned(t)
	r.Append(tool)
	opts := r.CatalogOptions()
	opts.StoreID = "another"
	tk.Equal(t, "indexed", tk.Must(catalog.Open(t.Context(), opts)).Indexed(name), false)
}

func TestFollowingIndexesWhatOthersCommit(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	other := r.Another()
	other.Append(tool)
	r.Catalog.Follow(time.Millisecond)
	tk.Eventually(t, "the index is rebuilt", r.Catalog.Complete)
	other.Append(newer)
	tk.Eventually(t, "the new name is indexed", func() bool { return r.Catalog.Indexed(newer.Record.Name) })
}
