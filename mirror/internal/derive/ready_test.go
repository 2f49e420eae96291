package derive_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

func (f *fixture) use(a storetest.Asset) {
	f.deriver.Used(a.Record)
	synctest.Wait()
}

// restart gives the fixture a deriver that has nothing but the store, and lets it catch up.
func (f *fixture) restart() {
	tk.OK(f.t, f.Catalog.Rescan(f.t.Context()))
	f.start()
	f.useUpTheRateLimit() // so that nothing is made on demand
	f.Group.Go(f.deriver.KeepUp)
	synctest.Wait()
}

func TestNothingIsMadeOfWhatNobodyUses(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.arrive(first, second, storetest.Whole(archive1))
		f.restart()
		tk.Equal(t, "encodings", f.Encodings(second), "original")
		tk.Equal(t, "its base", f.baseOf(second, untrusted, first), "none")
		tk.Equal(t, "members", len(f.Keys("members/")), 0)
	})
}

func TestWhatWasUsedIsReadyInTheNextRelease(t *testing.T) {
	with(t, nil, func(t *testing.T, f *fixture) {
		f.arriveAsked(first, storetest.Whole(archive1))
		f.useUpTheRateLimit()
		f.arrive(second, storetest.Whole(archive2))
		tk.Equal(t, "encodings", f.Encodings(second), "original zstd")
		tk.Equal(t, "its base", f.baseOf(second, untrusted, first), "v1")
		tk.Equal(t, "a file's delta is ready", f.ask(toolOf(archive2), toolOf(archive1), 0), true)
	})
}

func TestWorkThatARestartLostIsDoneAfterIt(t *testing.T) {
	with(t, []storetest.Asset{first, storetest.Whole(archive1)}, func(t *testing.T, f *fixture) {
		f.use(first)
		f.use(storetest.Whole(archive1))
		f.Commit(second, storetest.Whole(archive2)) // and the deriver never hears of it
		f.restart()
		tk.Equal(t, "encodings", f.Encodings(second), "original zstd")
		tk.Equal(t, "its base", f.baseOf(second, untrusted, first), "v1")
		tk.Equal(t, "a file's delta is ready", f.ask(toolOf(archive2), toolOf(archive1), 0), true)
	})
}

func TestWorkThatAnOutageFailedIsDoneAfterIt(t *testing.T) {
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		f.restart()
		f.Fail("put", "content/")
		f.use(first)
		tk.Contains(t, f.log.String(), "a background job failed")
		f.Intercept(nil)
		time.Sleep(11 * time.Minute)
		tk.Equal(t, "encodings", f.Encodings(first), "original zstd")
	})
}

func TestAUseLapses(t *testing.T) {
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		f.use(first)
		f.Clock.Advance(habits.Life)
		f.arrive(second)
		tk.Equal(t, "encodings", f.Encodings(second), "original")
	})
}

func TestASecondUseCostsNoRequest(t *testing.T) {
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		f.use(first)
		tk.Equal(t, "calls", f.Calls(func() { f.use(first) }), "")
	})
}

func TestPrepareWaitsForEveryFormAndLeavesNoHabit(t *testing.T) {
	with(t, []storetest.Asset{first, second}, func(t *testing.T, f *fixture) {
		result := tk.Must(f.deriver.Prepare(t.Context(), second.Record, false))
		tk.Equal(t, "encodings", f.Encodings(second), "original zstd")
		tk.Equal(t, "it has a delta", result.DeltaBytes > 0, true)
		tk.Equal(t, "habits", len(f.Keys("habits/")), 0)

		f.Fail("put", "content/")
		_, err := f.deriver.Prepare(t.Context(), first.Record, false)
		tk.Is(t, err, artifact.ErrUnavailable)
	})
}

func TestTheStoreTakesNoMoreZstdThanItsBound(t *testing.T) {
	with(t, []storetest.Asset{first, second, third}, func(t *testing.T, f *fixture) {
		f.maxZstd = first.Record.Original.Size * 3 / 2
		f.start()
		f.use(first)
		f.start() // so that it must find the first in the store
		f.use(second)
		tk.Equal(t, "the first", f.Encodings(first), "original zstd")
		tk.Equal(t, "the second", f.Encodings(second), "original")
		tk.OK(t, tk.Must(f.Blobs.OpenZstd(t.Context(), second.Digest(), time.Second)).Close())
		tk.Contains(t, f.log.String(), "max-zstd-size")
		result := tk.Must(f.deriver.Prepare(t.Context(), third.Record, false))
		tk.Equal(t, "no room for a third", result.NoRoomForZstd, true)
	})
}
