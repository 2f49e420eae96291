package derive_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	archive1 = fakehub.ToolArchive(1)
	archive2 = fakehub.ToolArchive(2)
)

// arrive commits assets one by one, and lets the work that follows each come to its end.
func (f *fixture) arrive(assets ...storetest.Asset) {
	for _, a := range assets {
		f.Commit(a)
		f.deriver.Committed(a.Record)
		synctest.Wait()
	}
}

// arriveAsked is arrive for assets that a client is waiting for.
func (f *fixture) arriveAsked(assets ...storetest.Asset) {
	for _, a := range assets {
		f.deriver.Asked(a.Record.Name)
		f.arrive(a)
	}
}

// ask reports whether a client that reads version 2, and waits so long, gets a delta.
func (f *fixture) ask(target, base wire.Item, wait time.Duration) bool {
	request := derive.Request{Target: target, Bases: []wire.Item{base}, Newest: delta.V2, Wait: wait}
	file := f.deriver.Delta(f.t.Context(), request)
	if file != nil {
		file.Close()
	}
	synctest.Wait()
	return file != nil
}

func toolOf(a fakehub.Archive) wire.Item { return storetest.FileOf(a, "tool") }

func TestAnArchivesFilesArePackedAsItArrivesForAClient(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.arriveAsked(storetest.Whole(archive1))
		tk.Equal(t, "stored files", f.StoredFiles(archive1), "LICENSE NOTES tool")
	})
}

func TestAnArchiveThatSaysNoVersionIsLeftAlone(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.arriveAsked(storetest.NewAsset("acme/tools/v1.0.0/module.tar.gz", archive1.Data))
		tk.Equal(t, "members", len(f.Keys("members/")), 0)
	})
}

func TestAnArchiveWithNoTreeIsNoFailure(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.arriveAsked(storetest.NewAsset(archive1.Name.String(), archive1.Data[:1000]))
		tk.Equal(t, "the log", f.log.String(), "")
	})
}

func TestFileDeltasAreReadyInWhicheverOrderVersionsArrive(t *testing.T) {
	for _, order := range [][]fakehub.Archive{{archive1, archive2}, {archive2, archive1}} {
		with(t, nil, func(t *testing.T, f *fixture) {
			f.arriveAsked(storetest.Whole(order[0]), storetest.Whole(order[1]))
			tk.Equal(t, "a delta is ready", f.ask(toolOf(archive2), toolOf(archive1), 0), true)
		})
	}
}

func TestAFileDeltaIsMadeBetweenOnlyCopies(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.CommitFiles(archive1)
		f.CommitFiles(archive2)
		tk.Equal(t, "a delta is made", f.ask(toolOf(archive2), toolOf(archive1), time.Minute), true)
	})
}

func TestAFileIsNotMadeFromAWholeArchive(t *testing.T) {
	held := []storetest.Asset{storetest.Whole(archive1), storetest.Whole(archive2)}
	with(t, held, func(t *testing.T, f *fixture) {
		whole := wire.Item{Record: archive1.Record()}
		tk.Equal(t, "a delta is made", f.ask(toolOf(archive2), whole, time.Minute), false)
	})
}

func TestNeighboursOfAnArchiveAreFoundByItsVersionedName(t *testing.T) {
	var held []storetest.Asset
	for _, n := range []int{1, 2, 10, 11} {
		held = append(held, storetest.Whole(fakehub.ToolArchive(n)))
	}
	held = append(held, storetest.Whole(fakehub.ToolArchive(4).AsZip()))
	with(t, held, func(t *testing.T, f *fixture) {
		tk.OK(t, f.Catalog.Rescan(t.Context()))
		before, after := f.deriver.Neighbours(t.Context(), fakehub.ToolArchive(3).Name)
		tk.Equal(t, "before", before[0].Name.Tag(), "v2.0.0")
		tk.Equal(t, "after", after[0].Name.Tag(), "v10.0.0")
	})
}
