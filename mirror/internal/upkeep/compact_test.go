package upkeep

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// bases returns, for each asset, the index of its delta's base, or "-" if it has no delta.
func (c *collector) bases(assets ...storetest.Asset) string {
	found := make([]string, len(assets))
	for i, a := range assets {
		found[i] = "-"
		for _, o := range tk.Must(c.Blobs.Objects(c.t.Context(), a.Digest())) {
			if o.Kind == blobs.Delta {
				isBase := func(other storetest.Asset) bool { return other.Digest() == o.Base }
				found[i] = fmt.Sprint(slices.IndexFunc(assets, isBase))
			}
		}
	}
	return strings.Join(found, " ")
}

func TestCompactKeepsOriginalsAndDropsAZstdThatADeltaReplaces(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	c.PutZstd(toolV2)
	c.run("compact")
	tk.Equal(t, "the first", c.Encodings(toolV1), "original zstd")
	tk.Equal(t, "the second", c.Encodings(toolV2), "delta original")
}

func TestCompactReportsAllThatItAdds(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	totals := c.run("compact").Totals
	var added int64
	for o, err := range c.Blobs.All(t.Context()) {
		tk.OK(t, err)
		if o.Kind != blobs.Original {
			added += o.Blob.Size
		}
	}
	tk.Equal(t, "bytes", totals["added"].Bytes+totals["added as zstd"].Bytes, added)
}

func TestCompactDropsOriginalsWhenTold(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1, toolV2)
	c.run("compact")
	tk.Equal(t, "the first", c.Encodings(toolV1), "zstd")
	tk.Equal(t, "the second", c.Encodings(toolV2), "delta")
	c.Yields(toolV2)
}

func TestASecondCompactionWritesNothing(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1, toolV2)
	c.run("compact")
	tk.Equal(t, "writes", c.Calls(func() { c.run("compact") }, "put", "delete"), "")
}

func TestADryCompactionCountsAndWritesNothing(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1, toolV2)
	var report wire.Report
	writes := c.Calls(func() { report = c.runWith("compact", wire.Job{DryRun: true}) }, "put", "delete")
	tk.Equal(t, "writes", writes, "")
	tk.Equal(t, "added", report.Totals["added"].Count, 1)
	tk.Equal(t, "removed", report.Totals["removed"].Count, 2)
}

func TestContentStaysWholeForCompactMinAge(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "compact-min-age=3d")
	c.Commit(toolV1, toolV2)
	c.Clock.Advance(3*storetest.Day - time.Minute)
	c.run("compact")
	tk.Equal(t, "bases just before", c.bases(toolV1, toolV2), "- -")
	c.Clock.Advance(2 * time.Minute)
	c.run("compact")
	tk.Equal(t, "bases just after", c.bases(toolV1, toolV2), "- 0")
}

func TestABaseWasAlwaysSeenEarlier(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV2, toolV1)
	c.run("compact")
	tk.Equal(t, "bases", c.bases(toolV1, toolV2), "1 -")
}

func TestAFullChainGrowsSidewaysUntilItHasDriftedTooFar(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	versions := []storetest.Asset{toolV1}
	for i := 1; i <= 6; i++ {
		content := slices.Clone(versions[i-1].Content)
		if i < 6 {
			copy(content[i*100:], tk.Data(uint64(10+i), 50))
		} else {
			copy(content, tk.Data(99, len(content)/4))
		}
		versions = append(versions, storetest.NewAsset(fmt.Sprintf("acme/tools/v1.%d.0/tool.gz", i), content))
	}
	c.Commit(versions...)
	c.run("compact")
	tk.Equal(t, "bases", c.bases(versions...), "- 0 1 2 3 3 -")
}

func TestAVersionThatBarelyDiffersIsSteppedOver(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	content := tk.Data(1, 1<<20)
	var versions []storetest.Asset
	for i := range 3 {
		content[i]++
		name := fmt.Sprintf("acme/tools/v1.%d.0/tool.gz", i)
		versions = append(versions, storetest.NewAsset(name, slices.Clone(content)))
	}
	c.Commit(versions...)
	c.run("compact")
	tk.Equal(t, "bases", c.bases(versions...), "- 0 0")
}

func TestABaseDoesNotBecomeADelta(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2, toolV3)
	c.PutDelta(toolV3, toolV2)
	c.run("compact")
	tk.Equal(t, "bases", c.bases(toolV1, toolV2, toolV3), "- - 1")
}

func TestANewComponentIsADeltaFromASibling(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	one := storetest.NewAsset("acme/tools/v1.0.0/pulumi-one_linux_amd64.gz", toolV1.Content)
	two := storetest.NewAsset("acme/tools/v1.0.0/pulumi-two_linux_amd64.gz", toolV2.Content)
	c.Commit(one, two)
	c.run("compact")
	tk.Equal(t, "bases", c.bases(one, two), "- 0")
}

func TestContentThatSharesLittleGetsAZstdOnlyInPlaceOfItsOriginal(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"drop-originals=false": "original", "drop-originals=true": "zstd"} {
		c := newCollector(t, setting)
		unrelated := storetest.Tool("v2.0.0", 2)
		c.Commit(toolV1, unrelated)
		c.run("compact")
		tk.Equal(t, "the first with "+setting, c.Encodings(toolV1), want)
		tk.Equal(t, "the second with "+setting, c.Encodings(unrelated), want)
	}
}

func TestCompactLeavesYoungOriginalsAlone(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "compact-min-age=3d")
	c.Commit(toolV1, toolV2)
	tk.Equal(t, "writes", c.Calls(func() { c.run("compact") }, "put", "delete"), "")
}

func TestABaseThatLostItsZstdGetsAnother(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	c.PutDelta(toolV2, toolV1)
	c.run("compact")
	tk.Equal(t, "the base", c.Encodings(toolV1), "original zstd")
}

func TestAnArchiveIsNeverDropped(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	archive := storetest.NewAsset("acme/tools/v1.0.0/a.zip", toolV1.Content)
	c.Commit(archive)
	c.PutZstd(archive)
	c.run("compact")
	tk.Equal(t, "encodings", c.Encodings(archive), "original zstd")
}

func TestAnOriginalStaysIfItsChainIsDamaged(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1, toolV2)
	c.Damage(c.PutZstd(toolV1).Key())
	c.fails("compact", artifact.ErrCorrupt, "keeping")
	tk.Equal(t, "the first", c.Encodings(toolV1), "original zstd")
	tk.Equal(t, "the second", c.Encodings(toolV2), "delta original")
}

func TestAnOriginalStaysIfGCHasMarkedItsChain(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1, toolV2)
	c.PutDelta(toolV2, toolV1)
	tk.OK(t, c.Blobs.Mark(t.Context(), c.PutZstd(toolV1), "gc"))
	c.run("compact")
	tk.Equal(t, "encodings", c.Encodings(toolV2), "delta original")
}

func TestDamagedContentStopsTheCompactionOfNoOther(t *testing.T) {
	t.Parallel()
	for want, damaged := range map[string]storetest.Asset{"- - 1": toolV1, "- - 0": toolV2} {
		c := newCollector(t)
		c.Commit(toolV1, toolV2, toolV3)
		c.Damage(damaged.Object().Key())
		c.fails("compact", artifact.ErrCorrupt, damaged.Record.Name.String())
		tk.Equal(t, "bases", c.bases(toolV1, toolV2, toolV3), want)
	}
}

func TestCompactMakesNoDeltaOverMaxDeltaSize(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "max-delta-size=1KiB")
	c.Commit(toolV1, toolV2)
	c.run("compact")
	tk.Lacks(t, c.Encodings(toolV2), "delta")
}
