package upkeep

import (
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var pinToolV1 = wire.Event{Kind: wire.Pin, Subject: toolV1.Record.Name.String()}

func TestACollectorMarksThenClaimsThenLooksAgainThenDeletes(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	const survey = "list tombstones, list tombstones2, list claims, " +
		"list content, list members, list records, list events, list references"
	tk.Equal(t, "calls", c.Calls(func() { c.run("gc") }, "list", "put", "delete"),
		survey+", list claims, put tombstones, put claims, "+
			survey+", put collected, delete content, delete claims, list claims, delete tombstones, "+
			"list synced, list collected, list references, list journal")
}

func TestADryRunCountsAndWritesNothing(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Clock.Advance(100 * storetest.Day)
	var report wire.Report
	writes := c.Calls(func() { report = c.runWith("gc", wire.Job{DryRun: true}) }, "put", "delete")
	tk.Equal(t, "writes", writes, "")
	tk.Equal(t, "removed", report.Totals["removed"].Count, 1)
}

func TestAMarkedObjectStaysForTheGracePeriod(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "grace=1h")
	c.Commit(toolV1)
	tk.Equal(t, "marked", c.run("gc").Totals["marked"].Count, 1)
	c.keepsFor(toolV1, time.Hour)
}

func TestAnObjectThatIsWrittenAgainStartsItsGraceAnew(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "grace=1h")
	c.Commit(toolV1)
	c.run("gc")
	c.Clock.Advance(2 * time.Hour)
	c.PutOriginal(toolV1)
	c.run("gc")
	c.keepsFor(toolV1, time.Hour)
}

func TestAMarkIsWithdrawnOnceItsObjectIsWanted(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "grace=1h")
	c.Commit(toolV1)
	c.run("gc")
	c.Decide(pinToolV1)
	c.run("gc")
	tk.Equal(t, "marks", len(c.Keys("tombstones/")), 0)
}

func TestTheSecondLookSparesWhatChangedBeforeTheClaim(t *testing.T) {
	t.Parallel()
	for what, change := range map[string]func(*storetest.Replica){
		"pinned":        func(other *storetest.Replica) { other.Decide(pinToolV1) },
		"written again": func(other *storetest.Replica) { other.PutOriginal(toolV1) },
		"unmarked":      func(other *storetest.Replica) { other.Remove(other.Keys("tombstones/")[0]) },
	} {
		c := newCollector(t)
		c.Commit(toolV1)
		c.Before("put", "claims/", func() { change(c.Another()) })
		c.run("gc")
		tk.Equal(t, "encodings of what was "+what, c.Encodings(toolV1), "original")
	}
}

func TestAWriterThatComesAfterTheSecondLookLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	again := storetest.NewAsset("acme/tools/v9.0.0/tool.gz", toolV1.Content)
	c.Before("delete", "content/", func() { c.Another().Commit(again) })
	c.run("gc")
	c.Yields(again)
}

func TestACollectorActsOnItsClaimForADay(t *testing.T) {
	t.Parallel()
	slowBy := func(delay time.Duration) *collector {
		c := newCollector(t)
		c.Commit(toolV1)
		c.Before("put", "collected/", func() { c.Clock.Advance(delay) })
		return c
	}
	c := slowBy(storetest.Day - time.Minute)
	c.run("gc")
	tk.Equal(t, "encodings just before", c.Encodings(toolV1), "")

	c = slowBy(storetest.Day + time.Minute)
	c.fails("gc", artifact.ErrUnavailable, "for a day")
	tk.Equal(t, "encodings just after", c.Encodings(toolV1), "original")
	tk.Equal(t, "claims", len(c.Keys("claims/")), 0)
}

func TestADeleteInDoubtKeepsItsClaimForTwoDays(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Fail("delete", "content/")
	c.fails("gc", artifact.ErrUnavailable, "cannot delete")
	c.Intercept(nil)

	c.Clock.Advance(2*storetest.Day - time.Minute)
	c.run("gc")
	tk.Equal(t, "claims just before", len(c.Keys("claims/")), 1)
	tk.Equal(t, "marks just before", len(c.Keys("tombstones/")), 1)
	c.Clock.Advance(2 * time.Minute)
	c.run("gc")
	tk.Equal(t, "claims just after", len(c.Keys("claims/")), 0)
	tk.Equal(t, "marks just after", len(c.Keys("tombstones/")), 0)
}

func TestNothingIsDeletedUnlessEveryStepBeforeItSucceeds(t *testing.T) {
	t.Parallel()
	for _, step := range []struct{ op, prefix string }{
		{"list", "tombstones/"}, {"list", "claims/"}, {"list", "records/"}, {"list", "events/"},
		{"put", "tombstones/"}, {"put", "claims/"}, {"put", "collected/"},
	} {
		c := newCollector(t)
		c.Commit(toolV1)
		c.Fail(step.op, step.prefix)
		c.fails("gc", artifact.ErrUnavailable)
		tk.Equal(t, "encodings with no "+step.op+" of "+step.prefix, c.Encodings(toolV1), "original")
	}
}
