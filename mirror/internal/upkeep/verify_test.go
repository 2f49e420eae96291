package upkeep

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// nextToNothing is a fraction at which no object is picked by chance.
const nextToNothing = 1e-18

func TestVerifyReadsEveryObjectAndWritesNothing(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitChain()
	var report wire.Report
	tk.Equal(t, "writes", c.Calls(func() { report = c.run("verify") }, "put", "delete"), "")
	tk.Equal(t, "checked", report.Totals["checked"].Count, 3)
}

func TestAFractionAboveOneIsInvalid(t *testing.T) {
	t.Parallel()
	_, err := newCollector(t).try("verify", wire.Job{Fraction: 1.5})
	tk.Is(t, err, fault.ErrInvalid, "fraction")
}

func TestVerifyReportsDamageUnderEveryName(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	again := storetest.NewAsset("acme/tools/v9.0.0/tool.gz", toolV1.Content)
	c.Commit(toolV1, again)
	c.Damage(toolV1.Object().Key())
	c.fails("verify", artifact.ErrCorrupt, "/v1.0.0/", "/v9.0.0/", "stored original", "'verify --repair' mends it")
	tk.Equal(t, "notes of damage", len(c.Keys("damaged/")), 1)
}

func TestAnOfflineMirrorIsToldToAskForABundle(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "offline=true")
	c.Append(toolV1)
	c.fails("verify", artifact.ErrCorrupt, wire.AskForRepair)
}

func TestVerifyTellsALossFromACollection(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.run("gc")
	c.run("verify")
	c.Append(toolV2)
	c.fails("verify", artifact.ErrCorrupt, toolV2.Record.Name.String(), "missing from the store")
}

func TestVerifyNamesTheBaseThatADeltaLacks(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitChain()
	c.Remove(c.objectOf(toolV2).Key())
	c.fails("verify", artifact.ErrCorrupt, "the base of its delta, "+toolV2.Record.Name.String())
}

func TestAnOutageIsNoDamage(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Fail("get", "content/")
	c.fails("verify", artifact.ErrUnavailable)
	tk.Equal(t, "notes of damage", len(c.Keys("damaged/")), 0)
}

func TestASuspectIsReadWhateverTheFractionAndClearedIfSound(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	c.Write("damaged/"+toolV1.Digest().Hex(), "{}")
	tk.Equal(t, "checked", c.runWith("verify", wire.Job{Fraction: nextToNothing}).Totals["checked"].Count, 1)
	tk.Equal(t, "notes of damage", len(c.Keys("damaged/")), 0)
}

func TestRepairMakesADamagedZstdAgainFromTheOriginal(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	o := c.PutZstd(toolV1)
	c.Damage(o.Key())
	tk.Equal(t, "repaired", c.runWith("verify", wire.Job{Repair: true}).Totals["repaired"].Count, 1)
	tk.OK(t, c.Blobs.Check(t.Context(), o))
}

func TestRepairStoresAGoodCopyBeforeItRemovesTheBad(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	c.Damage(c.PutDelta(toolV2, toolV1).Key())
	writes := c.Calls(func() { c.runWith("verify", wire.Job{Repair: true}) }, "put", "delete")
	tk.Equal(t, "writes", writes, "put content, delete content, put damaged")
	tk.Equal(t, "encodings", c.Encodings(toolV2), "original zstd")
}

func TestRepairRewritesARecordFromTheIndex(t *testing.T) {
	t.Parallel()
	for problem, harm := range map[string]func(*storetest.Replica, string){
		"is damaged": (*storetest.Replica).Damage,
		"is missing": (*storetest.Replica).Remove,
	} {
		c := newCollector(t)
		c.Commit(toolV1)
		key := c.Keys("records/")[0]
		want := c.Read(key)
		harm(c.Replica, key)
		_, err := c.try("verify", wire.Job{Repair: true, DryRun: true})
		tk.Is(t, err, artifact.ErrCorrupt, key+" "+problem)
		c.runWith("verify", wire.Job{Repair: true})
		tk.Equal(t, "the record", c.Read(key), want)
	}
}

func TestRepairLeavesARecordOfANewerFormatAlone(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	key := c.Keys("records/")[0]
	c.Write(key, `{"format":2}`)
	_, err := c.try("verify", wire.Job{Repair: true})
	tk.Is(t, err, artifact.ErrRefused, "upgrade")
	tk.Equal(t, "the record", c.Read(key), `{"format":2}`)
}
