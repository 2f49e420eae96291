package derive_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// siblings returns two components of a release that are much alike, and unlike those of any other.
func siblings(release uint64) (a, b storetest.Asset) {
	content := tk.Data(release, 8<<10)
	name := func(kind string) string {
		return fmt.Sprintf("acme/tools/v%d.0.0/pulumi-%s_linux_amd64.gz", release, kind)
	}
	return storetest.NewAsset(name("a"), content), storetest.NewAsset(name("b"), tk.Edited(content, 1))
}

func itemOf(a storetest.Asset) wire.Item { return wire.Item{Record: a.Record} }

func (f *fixture) isPacked(a storetest.Asset) bool {
	file, ok := f.Blobs.OpenCached(a.Digest(), blobs.Packed)
	if ok {
		file.Close()
	}
	return ok
}

func TestASiblingDeltaThatWasAskedForIsReadyInLaterReleases(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		a, b := siblings(1)
		f.arrive(a, b)
		tk.Equal(t, "ready with no habit", f.ask(itemOf(b), itemOf(a), 0), false)
		f.start()

		a, b = siblings(2)
		f.arrive(a, b)
		tk.Equal(t, "ready when the base came first", f.ask(itemOf(b), itemOf(a), 0), true)
		a, b = siblings(3)
		f.arrive(b, a)
		tk.Equal(t, "ready when the base came last", f.ask(itemOf(b), itemOf(a), 0), true)
		tk.Equal(t, "ready the other way round", f.ask(itemOf(a), itemOf(b), 0), false)
	})
}

func TestAComponentThatWasTakenWholeIsPackedInTheNextRelease(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		a, _ := siblings(1)
		f.arrive(a)
		f.deriver.Pack(itemOf(a), untrusted)
		synctest.Wait()

		a, b := siblings(2)
		f.arrive(a, b)
		tk.Equal(t, "it is packed", f.isPacked(a), true)
		tk.Equal(t, "its sibling is packed", f.isPacked(b), false)
	})
}

func TestADeltaBetweenReleasesIsNoHabit(t *testing.T) {
	with(t, []storetest.Asset{first, second}, func(t *testing.T, f *fixture) {
		f.ask(itemOf(second), itemOf(first), time.Minute)
		tk.Equal(t, "habits", len(f.Keys("habits/")), 0)
	})
}

func TestAnExportLeavesNoHabit(t *testing.T) {
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		<-f.deriver.Pack(itemOf(first), trusted)
		synctest.Wait()
		tk.Equal(t, "habits", len(f.Keys("habits/")), 0)
	})
}
