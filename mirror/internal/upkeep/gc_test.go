package upkeep

import (
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// keepsFor checks that gc keeps an asset's original until just before a time has passed, and not after it.
func (c *collector) keepsFor(a storetest.Asset, age time.Duration) {
	c.t.Helper()
	c.Clock.Advance(age - time.Minute)
	c.run("gc")
	tk.Equal(c.t, "encodings just before "+age.String(), c.Encodings(a), "original")
	c.Clock.Advance(2 * time.Minute)
	c.run("gc")
	tk.Equal(c.t, "encodings just after "+age.String(), c.Encodings(a), "")
}

func TestGCRemovesContentAndLeavesItsRecord(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	tk.Equal(t, "removed", c.run("gc").Totals["removed"], wire.Tally{Count: 1, Bytes: toolV1.Record.Original.Size})
	tk.Equal(t, "encodings", c.Encodings(toolV1), "")
	tk.Equal(t, "records", len(c.Keys("records/")), 1)
}

func TestGCLeavesAnOrphanAloneForADay(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.PutOriginal(toolV1)
	c.keepsFor(toolV1, storetest.Day)
}

func TestGCKeepsWhatWasFirstSeenWithinKeepUsed(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-used=30d")
	c.Commit(toolV1)
	c.keepsFor(toolV1, 30*storetest.Day)
}

func TestGCKeepsWhatAnyReplicaServedWithinKeepUsed(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-used=30d")
	c.Commit(toolV1)
	c.Clock.Advance(100 * storetest.Day)
	other := c.Another()
	other.Activity.Use(toolV1.Digest())
	tk.OK(t, other.Activity.Flush(t.Context()))
	c.keepsFor(toolV1, 30*storetest.Day+6*time.Hour) // a use stands for the six hours after it
}

func TestGCKeepsTheJournalForAWeek(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Clock.Advance(7*storetest.Day - time.Minute)
	c.run("gc")
	tk.Equal(t, "notes just before", len(c.Keys("journal/")), 1)
	c.Clock.Advance(2 * time.Minute)
	report := c.run("gc")
	tk.Equal(t, "notes just after", len(c.Keys("journal/")), 0)
	tk.Equal(t, "kinds of total", len(report.Totals), 0)
}

func TestGCKeepsTheLastReleases(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-last=2")
	c.Commit(toolV3, toolV2, toolV1)
	c.run("gc")
	tk.Equal(t, "the third from last", c.Encodings(toolV1), "")
	tk.Equal(t, "the second from last", c.Encodings(toolV2), "original")
}

func TestGCKeepsWhatADecisionNames(t *testing.T) {
	t.Parallel()
	for what, e := range map[string]wire.Event{
		"a pinned name":     {Kind: wire.Pin, Subject: toolV1.Record.Name.String()},
		"a pinned release":  {Kind: wire.Pin, Subject: "acme/tools/v1.0.0"},
		"pinned content":    {Kind: wire.Pin, Subject: toolV1.Digest().String()},
		"a pinned original": {Kind: wire.Pin, Subject: toolV1.Record.Original.Digest.String()},
		"a baseline":        {Kind: wire.Baseline, Subject: "acme/tools", Digests: []artifact.Digest{toolV1.Digest()}},
	} {
		c := newCollector(t)
		c.Commit(toolV1)
		c.Decide(e)
		c.run("gc")
		tk.Equal(t, what, c.Encodings(toolV1), "original")
		e.Lifted = true
		c.Decide(e)
		c.run("gc")
		tk.Equal(t, what+", once lifted", c.Encodings(toolV1), "")
	}
}

func TestGCTakesWhatNoOriginHasOnlyWhenTold(t *testing.T) {
	t.Parallel()
	published := toolV1
	published.Record.Irreplaceable = true
	for what, assets := range map[string][]storetest.Asset{
		"published": {published},
		"replaced":  {toolV1, storetest.Tool("v1.0.0", 2)},
	} {
		c := newCollector(t)
		c.Commit(assets...)
		c.run("gc")
		tk.Equal(t, what, c.Encodings(toolV1), "original")
		c.runWith("gc", wire.Job{Irreplaceable: true})
		tk.Equal(t, what+", when told", c.Encodings(toolV1), "")
	}
}

// commitChain stores the three versions as a zstd and two deltas.
func (c *collector) commitChain() {
	c.PutZstd(toolV1)
	c.PutDelta(toolV2, toolV1)
	c.PutDelta(toolV3, toolV2)
	c.Append(toolV1)
	c.Append(toolV2)
	c.Append(toolV3)
}

func TestGCKeepsEveryBaseOfWhatItKeeps(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-last=1")
	c.commitChain()
	c.run("gc")
	c.Yields(toolV3)
}

func TestGCRemovesADeltaBeforeItsBase(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitChain()
	c.Fail("delete", c.objectOf(toolV2).Key())
	c.fails("gc", artifact.ErrUnavailable)
	tk.Equal(t, "the last link", c.Encodings(toolV3), "")
	c.Yields(toolV2)
}

func TestGCStopsAtARecordThatItCannotRead(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	c.Damage(c.Keys("records/")[0])
	c.withNoIndex().fails("gc", artifact.ErrCorrupt, "cannot know")
	tk.Equal(t, "objects", len(c.Keys("content/")), 2)
}

func TestGCStopsAtUsageThatItCannotRead(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-used=1h")
	c.Commit(toolV1)
	c.Clock.Advance(storetest.Day)
	c.Write(store.TimedKey("usage/", c.Clock.Now()), "damaged")
	c.fails("gc", artifact.ErrCorrupt, "usage is unknown")
	tk.Equal(t, "encodings", c.Encodings(toolV1), "original")
}

func TestGCLeavesKeysThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Write(strings.Replace(toolV1.Object().Key(), "original", "later", 1), "x")
	c.Write("later/key", "x")
	c.Clock.Advance(100 * storetest.Day)
	tk.Equal(t, "writes", c.Calls(func() { c.run("gc") }, "put", "delete"), "")
}

func TestGCForgetsThatItCollectedWhatHasComeBack(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.run("gc")
	tk.Equal(t, "notes", len(c.Keys("collected/")), 1)
	c.Commit(toolV1)
	c.runWith("gc", wire.Job{Settings: map[string]string{"keep-last": "1"}})
	tk.Equal(t, "notes once it is back", len(c.Keys("collected/")), 0)
}

func TestGCGoesRoundAgainWhileThatMakesRoomForMarks(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2, toolV3)
	c.Intercept(func(call store.Call, do func() error) error {
		if call.Op == "put" && strings.HasPrefix(call.Key, "tombstones/") && len(c.Keys("tombstones/")) > 0 {
			return fault.ErrFull
		}
		return do()
	})
	tk.Equal(t, "removed", c.run("gc").Totals["removed"].Count, 3)
}

func TestGCSaysSoIfItHasNoRoomForAnyMark(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "grace=1h")
	c.Commit(toolV1)
	c.Intercept(func(call store.Call, do func() error) error {
		if call.Op == "put" {
			return fault.ErrFull
		}
		return do()
	})
	c.fails("gc", artifact.ErrUnavailable, "gc's own notes", "--grace 0s")
}
