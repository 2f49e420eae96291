package activity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	content = verify.Bytes([]byte("content")).Digest
	name    = tk.Name("acme/tools/v1/tool.gz")
)

func flush(t *testing.T, r *storetest.Replica) {
	t.Helper()
	tk.OK(t, r.Activity.Flush(t.Context()))
}

// search returns each entry that is not a "noise" as its action and count.
func search(t *testing.T, r *storetest.Replica, since time.Time, limit int) string {
	var found []string
	match := func(e wire.Entry) bool { return e.Action != "noise" }
	for _, e := range tk.Must(r.Activity.Search(t.Context(), since, limit, match)) {
		found = append(found, fmt.Sprint(e.Action, " ", e.Count))
	}
	return strings.Join(found, ", ")
}

func noteOneOfEach(log *activity.Log) {
	log.Add(wire.Entry{Action: "fetch"})
	log.Use(content)
	log.Want(name)
	log.Suspect(content)
}

func TestRequestsOnlyAddToMemory(t *testing.T) {
	r := storetest.New(t)
	tk.Equal(t, "calls", r.Calls(func() { noteOneOfEach(r.Activity) }), "")
}

func TestAFlushWithNothingToSayCostsNoCall(t *testing.T) {
	r := storetest.New(t)
	noteOneOfEach(r.Activity)
	flush(t, r)
	tk.Equal(t, "calls", r.Calls(func() { flush(t, r) }), "")
}

func TestWhatCannotBeWrittenWaitsAndHoldsUpNothingElse(t *testing.T) {
	for _, folder := range []string{"audit", "usage", "wants", "damaged"} {
		r := storetest.New(t)
		noteOneOfEach(r.Activity)
		r.Fail("put", folder)
		tk.Is(t, r.Activity.Flush(t.Context()), artifact.ErrUnavailable)
		r.Intercept(nil)
		tk.Equal(t, "writes of the next flush", r.Calls(func() { flush(t, r) }, "put"), "put "+folder)
	}
}

func TestEqualEntriesAreCounted(t *testing.T) {
	r := storetest.New(t)
	r.Activity.Add(wire.Entry{Action: "fetch"})
	r.Activity.Add(wire.Entry{Action: "fetch"})
	tk.Equal(t, "entries", search(t, r, time.Time{}, 10), "fetch 2")
}

func TestSearchGivesTheNewestThatMatch(t *testing.T) {
	r := storetest.New(t)
	for _, action := range []string{"old", "middle", "new", "noise"} {
		r.Clock.Advance(time.Hour)
		r.Activity.Add(wire.Entry{Action: action})
		flush(t, r)
	}
	tk.Equal(t, "all", search(t, r, time.Time{}, 10), "new 1, middle 1, old 1")
	tk.Equal(t, "up to a limit", search(t, r, time.Time{}, 2), "new 1, middle 1")
	tk.Equal(t, "since a time", search(t, r, r.Clock.Now().Add(-90*time.Minute), 10), "new 1")
}

func TestUseIsWrittenOnceInSixHours(t *testing.T) {
	r := storetest.New(t)
	batchesAfter := func(wait time.Duration) int {
		r.Clock.Advance(wait)
		r.Activity.Use(content)
		flush(t, r)
		return len(r.Keys("usage/"))
	}
	tk.Equal(t, "batches at first", batchesAfter(0), 1)
	tk.Equal(t, "batches just before", batchesAfter(6*time.Hour-time.Minute), 1)
	tk.Equal(t, "batches just after", batchesAfter(2*time.Minute), 2)
}

func TestAUseStandsForTheSixHoursAfterIt(t *testing.T) {
	r := storetest.New(t)
	r.Activity.Use(content)
	flush(t, r)
	other := r.Another()
	used := func() bool { return tk.Must(other.Activity.UsedSince(t.Context(), r.Clock.Now()))[content] }
	r.Clock.Advance(6*time.Hour - time.Minute)
	tk.Equal(t, "used just before", used(), true)
	r.Clock.Advance(2 * time.Minute)
	tk.Equal(t, "used just after", used(), false)
}

func TestUsageThatCannotBeReadIsNotGuessed(t *testing.T) {
	r := storetest.New(t)
	r.Activity.Use(content)
	flush(t, r)
	r.Damage(r.Keys("usage/")[0])
	_, err := r.Activity.UsedSince(t.Context(), r.Clock.Now())
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestTheWantsOfAllReplicasMakeOneList(t *testing.T) {
	r := storetest.New(t)
	other := r.Another()
	other.Activity.Want(name)
	other.Activity.Want(name)
	flush(t, other)
	r.Activity.Want(name)
	tk.Equal(t, "the count", tk.Must(r.Activity.Wants(t.Context()))[0].Count, 3)
	tk.Equal(t, "lists in the store", len(r.Keys("wants/")), 1)
}

func TestAWantListStaysUntilItsSuccessorIsWritten(t *testing.T) {
	r := storetest.New(t)
	r.Activity.Want(name)
	flush(t, r)
	r.Activity.Want(name)
	r.Fail("put", "wants/")
	tk.Is(t, r.Activity.Flush(t.Context()), artifact.ErrUnavailable)
	tk.Equal(t, "lists in the store", len(r.Keys("wants/")), 1)
}

func TestTheOldestWantGivesWay(t *testing.T) {
	r := storetest.New(t)
	r.Activity.Want(name)
	flush(t, r)
	for i := range 1000 {
		r.Activity.Want(tk.Name(fmt.Sprint("acme/tools/v2/", i)))
	}
	wants := tk.Must(r.Activity.Wants(t.Context()))
	tk.Equal(t, "wants", len(wants), 1000)
	tk.Equal(t, "the tag of the oldest", wants[len(wants)-1].Name.Tag(), "v2")
}

func TestDamageIsKnownToAllUntilItIsCleared(t *testing.T) {
	r := storetest.New(t)
	other := r.Another()
	suspected := func(by *storetest.Replica) bool { return tk.Must(by.Activity.Suspects(t.Context()))[content] }
	r.Activity.Add(wire.Entry{Action: "damage", Digest: content})
	tk.Equal(t, "suspected here before a flush", suspected(r), true)
	flush(t, r)
	tk.Equal(t, "suspected elsewhere", suspected(other), true)
	tk.OK(t, other.Activity.Clear(t.Context(), content))
	tk.Equal(t, "suspected after it is cleared", suspected(r), false)
}
