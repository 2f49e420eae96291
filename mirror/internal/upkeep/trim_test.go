package upkeep

import (
	"fmt"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// beActive writes a batch of audit and one of usage.
func (c *collector) beActive() {
	c.Activity.Add(wire.Entry{Actor: "ci", Action: "fetch"})
	c.Activity.Use(toolV1.Digest())
	tk.OK(c.t, c.Activity.Flush(c.t.Context()))
}

func TestTrimAppliesTheRetentionOfAuditAndUsage(t *testing.T) {
	t.Parallel()
	for want, settings := range map[string][]string{
		"audit 3, usage 2": {"keep-usage=90d"},
		"audit 1, usage 1": {"keep-audit=10d", "keep-usage=10d"},
		"audit 2, usage 3": {"keep-audit=60d"},
		"audit 3, usage 3": {"keep-usage=10d", "keep-used=200d"},
	} {
		c := newCollector(t, settings...)
		for range 3 {
			c.Clock.Advance(50 * storetest.Day)
			c.beActive()
		}
		before := len(c.Keys("audit/")) + len(c.Keys("usage/"))
		c.runWith("trim", wire.Job{DryRun: true})
		tk.Equal(t, "batches after a dry run", len(c.Keys("audit/"))+len(c.Keys("usage/")), before)
		c.run("trim")
		got := fmt.Sprintf("audit %d, usage %d", len(c.Keys("audit/")), len(c.Keys("usage/")))
		tk.Equal(t, fmt.Sprint("batches with ", settings), got, want)
	}
}

func TestTrimLeavesGCAllTheUseThatItLooksAt(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-usage=1d", "keep-used=30d")
	c.Commit(toolV1)
	c.Clock.Advance(storetest.Day)
	c.beActive()
	c.Clock.Advance(30*storetest.Day + time.Hour) // a later use may have gone unreported
	c.run("trim")
	c.run("gc")
	c.Yields(toolV1)
}

func TestGCDoesNotLookFurtherBackThanUseIsKept(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-usage=90d")
	_, err := c.try("gc", wire.Job{Settings: map[string]string{"keep-used": "91d"}})
	tk.Is(t, err, fault.ErrInvalid, "90 days", "keep-usage")
}

func TestTrimForgetsThatContentWasPreparedOnceItIsGone(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	for key, a := range map[string]storetest.Asset{"synced/held.json": toolV1, "synced/gone.json": toolV2} {
		note := synced{Format: syncedFormat, Prepared: map[artifact.Digest]bool{a.Digest(): true}}
		tk.OK(t, store.PutJSON(t.Context(), c.Blobs.Store, key, note))
	}
	c.run("trim")
	tk.Equal(t, "notes", fmt.Sprint(c.Keys("synced/")), "[synced/held.json]")
}

func TestTrimRemovesTheOldestSpareZstd(t *testing.T) {
	t.Parallel()
	old, recent, alone := storetest.Tool("v1", 1), storetest.Tool("v2", 2), storetest.Tool("v3", 3)
	c := newCollector(t, fmt.Sprint("max-zstd-size=", 2*old.Record.Original.Size), "grace=1h")
	c.PutZstd(alone)
	c.Append(alone)
	for _, a := range []storetest.Asset{old, recent} {
		c.Commit(a)
		c.PutZstd(a)
		c.Clock.Advance(time.Minute)
	}
	tk.Equal(t, "marked", c.run("trim").Totals["marked"].Count, 1)
	c.Clock.Advance(2 * time.Hour)
	tk.Equal(t, "removed", c.run("trim").Totals["removed"].Count, 1)
	tk.Equal(t, "the oldest", c.Encodings(old), "original")
	tk.Equal(t, "the newest", c.Encodings(recent), "original zstd")
	tk.Equal(t, "an only copy", c.Encodings(alone), "zstd")
}

func TestTrimKeepsAZstdWhoseOriginalCannotBeCountedOn(t *testing.T) {
	t.Parallel()
	for name, doubt := range map[string]func(*collector){
		"marked":  func(c *collector) { tk.OK(t, c.Blobs.Mark(t.Context(), toolV1.Object(), "compact")) },
		"claimed": func(c *collector) { tk.Must(c.Blobs.Claim(t.Context(), []string{toolV1.Object().Key()})) },
		"a base":  func(c *collector) { c.PutDelta(toolV1.Next("v2"), toolV1) },
	} {
		c := newCollector(t, "max-zstd-size=1B")
		c.Commit(toolV1)
		c.PutZstd(toolV1)
		doubt(c)
		c.run("trim")
		tk.Equal(t, "encodings when "+name, c.Encodings(toolV1), "original zstd")
	}
}

func TestTrimKeepsAZstdWhoseOriginalIsDamaged(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "max-zstd-size=1B")
	c.Commit(toolV1)
	c.PutZstd(toolV1)
	c.Damage(toolV1.Object().Key())
	c.fails("trim", artifact.ErrCorrupt, "keeping")
	c.Yields(toolV1)
}

// Whichever of the two takes its second look first, the other sees its mark.
func TestTrimAndCompactCannotEachRemoveWhatTheOtherCountsOn(t *testing.T) {
	t.Parallel()
	for _, order := range [][2]string{{"trim", "compact"}, {"compact", "trim"}} {
		for _, moment := range [][2]string{{"put", "tombstones/"}, {"put", "claims/"}, {"delete", "content/"}} {
			c := newCollector(t, "max-zstd-size=1B", "drop-originals=true")
			c.Commit(toolV1)
			c.PutZstd(toolV1)
			other := c.withNoIndex()
			c.Before(moment[0], moment[1], func() { other.run(order[1]) })
			c.run(order[0])
			other.withNoIndex().Yields(toolV1)
		}
	}
}

func TestADryRunNamesWhatWouldGo(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-last=1")
	first, second := storetest.Tool("v1.0.0", 1), storetest.Tool("v1.10.0", 2)
	again := storetest.NewAsset("acme/tools/v1.9.0/tool.gz", first.Content)
	c.Commit(first, second, again, storetest.Tool("v2.0.0", 3))
	c.PutZstd(second)
	var named []string
	for _, item := range c.runWith("gc", wire.Job{DryRun: true}).Items {
		named = append(named, item.Name.Tag()+" "+item.Form)
	}
	tk.Equal(t, "items", fmt.Sprint(named), "[v1.0.0 original v1.9.0 original v1.10.0 original v1.10.0 zstd]")
}

func TestCompactDoesNotMakeAgainWhatTrimRemoves(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "max-zstd-size=1B", "compact-interval=1d")
	unrelated := storetest.Tool("v9.0.0", 2)
	c.Commit(toolV1, toolV2, unrelated)
	c.PutZstd(unrelated)
	c.run("compact")
	c.run("trim")
	tk.Equal(t, "a base", c.Encodings(toolV1), "original zstd")
	tk.Equal(t, "the unrelated", c.Encodings(unrelated), "original")
	tk.Equal(t, "writes", c.Calls(func() { c.run("compact") }, "put", "delete"), "")
}
