package upkeep

import (
	"fmt"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	archive1 = fakehub.ToolArchive(1)
	archive2 = fakehub.ToolArchive(2)
)

const allFiles = "LICENSE NOTES tool"

// commitUnpacked stores an archive whole, and all that is derived from it.
func (c *collector) commitUnpacked(a fakehub.Archive) {
	c.Commit(storetest.Whole(a))
	for _, file := range tk.Must(c.upkeep.Trees.Of(c.t.Context(), a.Record())).Files() {
		tk.OK(c.t, c.upkeep.Trees.Pack(c.t.Context(), storetest.FileOf(a, file.Path)))
	}
}

func (c *collector) treeOf(a fakehub.Archive) blobs.Object { return c.Member(a.Blob().Digest) }
func (c *collector) toolOf(a fakehub.Archive) blobs.Object { return c.Member(a.File("tool").Digest) }

// asFiles returns the tags that an inventory lists as held only as files.
func (c *collector) asFiles() string {
	var tags []string
	for _, h := range tk.Must(c.upkeep.Inventory(c.t.Context())).Earlier {
		if h.AsFiles {
			tags = append(tags, h.Name.Tag())
		}
	}
	return fmt.Sprint(tags)
}

func TestGCKeepsTheFilesThatAKeptVersionShares(t *testing.T) {
	t.Parallel()
	for name, commit := range map[string]func(*collector, fakehub.Archive){
		"derived":     (*collector).commitUnpacked,
		"only copies": (*collector).CommitFiles,
	} {
		t.Run(name, func(t *testing.T) {
			c := newCollector(t, "keep-last=1")
			commit(c, archive1)
			commit(c, archive2)
			c.run("gc")
			tk.Equal(t, "files of the old version", c.StoredFiles(archive1), "LICENSE")
			tk.Equal(t, "members", len(c.Keys("members/")), 4)
			c.YieldsFiles(archive2)
			c.run("verify")
		})
	}
}

func TestGCGivesMembersTheirGrace(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "grace=1h")
	c.CommitFiles(archive1)
	tk.Equal(t, "marked", c.run("gc").Totals["marked"].Count, 4)
	c.YieldsFiles(archive1)
	c.Clock.Advance(storetest.Day)
	tk.Equal(t, "removed", c.run("gc").Totals["removed"].Count, 4)
	tk.Equal(t, "marks left", len(c.Keys("tombstones2/")), 0)
}

func TestGCLeavesAFileADayToGetItsTree(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	tk.Must(c.upkeep.Trees.StoreFile(t.Context(), archive1.File("tool"), storetest.Writing(archive1.Files["tool"])))
	c.run("gc")
	tk.Equal(t, "files at once", c.StoredFiles(archive1), "tool")
	c.Clock.Advance(storetest.Day)
	c.run("gc")
	tk.Equal(t, "files a day later", c.StoredFiles(archive1), "")
}

func TestGCCollectsNoFileWhileAnOnlyTreeIsDamaged(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "keep-last=1")
	c.CommitFiles(archive1)
	c.Damage(c.treeOf(archive1).Key())
	c.Clock.Advance(2 * storetest.Day)
	tk.Contains(t, fmt.Sprint(c.run("gc").Notes), archive1.Name.String(), "verify --repair")
	tk.Equal(t, "files", c.StoredFiles(archive1), allFiles)
}

func TestGCSparesTheFilesOfAVersionThatArrivesAsItDeletes(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	writer := c.withNoIndex()
	c.Before("delete", "members/", func() {
		writer.CommitFiles(archive2)
		for _, o := range tk.Must(writer.upkeep.objectsOf(t.Context(), archive2.Record())) {
			tk.OK(t, writer.Blobs.Confirm(t.Context(), o, nil))
		}
	})
	c.run("gc")
	c.YieldsFiles(archive2)
}

func TestVerifyReportsAndRepairsDerivedMembers(t *testing.T) {
	t.Parallel()
	for name, member := range map[string]func(*collector, fakehub.Archive) blobs.Object{
		"tree": (*collector).treeOf,
		"file": (*collector).toolOf,
	} {
		t.Run(name, func(t *testing.T) {
			c := newCollector(t)
			c.commitUnpacked(archive1)
			c.Damage(member(c, archive1).Key())
			c.fails("verify", artifact.ErrCorrupt, archive1.Name.String(), "damaged")
			tk.Equal(t, "wants", c.wants(), "")
			tk.Equal(t, "repaired", c.runWith("verify", wire.Job{Repair: true}).Totals["repaired"].Count, 1)
			c.run("verify")
			c.YieldsFiles(archive1)
		})
	}
}

func TestDerivedFilesDoNotHideTheLossOfTheirArchive(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitUnpacked(archive1)
	c.Remove(storetest.Whole(archive1).Object().Key())
	c.fails("verify", artifact.ErrCorrupt, "missing")
	tk.Equal(t, "wants", c.wants(), "v1.0.0 missing")
}

func TestAnArchiveThatCameAsFilesIsHeld(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitUnpacked(archive1)
	c.CommitFiles(archive2)
	c.run("verify")
	tk.Equal(t, "wants", c.wants(), "")
	tk.Equal(t, "held as files", c.asFiles(), "[v2.0.0]")
}

func TestAnArchiveThatCameAsFilesIsWantedOnceAClientNeedsIt(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	c.Clock.Advance(storetest.Day)
	c.Activity.Want(archive1.Name)
	tk.Equal(t, "wants", c.wants(), "v1.0.0 missing")
	tk.Equal(t, "held as files", c.asFiles(), "[v1.0.0]")
}

func TestALostOnlyCopyIsReportedAndWanted(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	c.Remove(c.toolOf(archive1).Key())
	c.fails("verify", artifact.ErrCorrupt, archive1.Name.String())
	tk.Equal(t, "wants", c.wants(), "v1.0.0 missing")
	tk.Equal(t, "held as files", c.asFiles(), "[]")
}

func TestATreeThatIsDerivedAfterGCDoesNotMakeItsArchiveMissing(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(storetest.Whole(archive1))
	collector := c.withNoIndex()
	c.Before("put", "members/", func() {
		collector.run("gc")
		c.Clock.Advance(time.Minute)
	})
	tk.Must(c.upkeep.Trees.Of(t.Context(), archive1.Record()))
	c.run("verify")
}

func TestTheLossOfFilesThatCameAfterGCIsNoticed(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	c.run("gc")
	c.Clock.Advance(time.Minute)
	c.CommitFiles(archive1)
	c.run("verify")
	c.Remove(c.toolOf(archive1).Key())
	c.fails("verify", artifact.ErrCorrupt, "missing")
}

func TestFilesThatCameAfterGCAreInTheInventory(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	c.run("gc")
	c.CommitFiles(archive1)
	tk.Equal(t, "held as files", c.asFiles(), "[v1.0.0]")
}

func TestFilesMeetAWantThatCameBeforeThem(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Activity.Want(archive1.Name)
	c.Clock.Advance(time.Minute)
	c.CommitFiles(archive1)
	tk.Equal(t, "wants", c.wants(), "")
}

func TestEveryReplicaWantsWhatVerifyFoundDamagedInAnOnlyCopy(t *testing.T) {
	t.Parallel()
	for _, member := range []func(*collector, fakehub.Archive) blobs.Object{(*collector).treeOf, (*collector).toolOf} {
		c := newCollector(t)
		c.CommitFiles(archive1)
		c.Damage(member(c, archive1).Key())
		c.fails("verify", artifact.ErrCorrupt, archive1.Name.String(), "damaged")
		tk.Equal(t, "wants", c.withNoIndex().wants(), "v1.0.0 missing")
	}
}

func TestVerifyAlwaysReadsASuspectFileAndClearsIt(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive1)
	c.Activity.Suspect(archive1.File("tool").Digest)
	tk.Equal(t, "checked", c.runWith("verify", wire.Job{Fraction: 1e-9}).Totals["checked"].Count, 1)
	tk.Equal(t, "suspects", len(tk.Must(c.Activity.Suspects(t.Context()))), 0)
}

// offline returns a collector on a mirror that can fetch nothing again.
func (c *collector) offline() *collector {
	c.upkeep.Ingest = ingest.New(ingest.Options{Offline: true, Activity: c.Activity, Clock: c.Clock})
	return c
}

func TestRepairTakesAnOnlyCopyFromAnotherVersionsArchive(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.CommitFiles(archive2)
	c.commitUnpacked(archive1)
	c.Damage(c.Member(archive2.File("LICENSE").Digest).Key())
	report := c.withNoIndex().offline().runWith("verify", wire.Job{Repair: true})
	tk.Equal(t, "repaired", report.Totals["repaired"].Count, 1)
	c.YieldsFiles(archive2)
}

func TestRepairTakesAnOnlyCopyFromTheCache(t *testing.T) {
	t.Parallel()
	c := newCollector(t).offline()
	c.CommitFiles(archive1)
	c.Damage(c.toolOf(archive1).Key())
	c.runWith("verify", wire.Job{Repair: true})
	c.YieldsFiles(archive1)
}

func TestALostOnlyCopyDoesNotCountAsRepaired(t *testing.T) {
	t.Parallel()
	for _, member := range []func(*collector, fakehub.Archive) blobs.Object{(*collector).treeOf, (*collector).toolOf} {
		c := newCollector(t)
		c.CommitFiles(archive1)
		c.Damage(member(c, archive1).Key())
		report, err := c.withNoIndex().offline().try("verify", wire.Job{Repair: true})
		tk.Is(t, err, artifact.ErrCorrupt, archive1.Name.String(), wire.AskForRepair)
		tk.Equal(t, "repaired", report.Totals["repaired"].Count, 0)
		tk.Equal(t, "wants", c.wants(), "v1.0.0 missing")
	}
}
