package derive_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

var (
	first     = storetest.Tool("v1", 1)
	second    = first.Next("v2")
	third     = second.Next("v3")
	unrelated = storetest.Tool("v4", 4)
)

const (
	trusted   = true
	untrusted = false
)

type fixture struct {
	*storetest.Replica
	t       *testing.T
	deriver *derive.Deriver
	log     *tk.Log
	maxZstd int64
}

// with runs a test in a synctest bubble, where synctest.Wait lets all queued work finish.
func with(t *testing.T, held []storetest.Asset, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{Replica: storetest.New(t), t: t, log: &tk.Log{}}
		f.Commit(held...)
		f.start()
		test(t, f)
	})
}

func (f *fixture) start() {
	f.deriver = derive.New(derive.Options{
		Blobs:        f.Blobs,
		Trees:        trees.New(f.Blobs),
		MaxDeltaSize: 1 << 30,
		MaxZstdSize:  cmp.Or(f.maxZstd, 1<<30),
		Deltas:       tk.Must(filecache.Disks{}.Open(f.t.TempDir(), 1<<20, f.Blobs.Checker)),
		Catalog:      f.Catalog,
		Group:        f.Group,
		Metrics:      metrics.New(),
		Log:          slog.New(slog.NewTextHandler(f.log, nil)),
		Clock:        f.Clock,
	})
}

// baseOf asks for a delta, checks that it yields target, and returns the tag of its base, or "none".
func (f *fixture) baseOf(target storetest.Asset, trust bool, bases ...storetest.Asset) string {
	f.t.Helper()
	var records []artifact.Record
	for _, base := range bases {
		records = append(records, base.Record)
	}
	file := f.deriver.Delta(f.t.Context(), derive.Request{
		Target: wire.Item{Record: target.Record}, Bases: wire.ItemsOf(records),
		Newest: delta.V1, Wait: time.Minute, Trusted: trust,
	})
	if file == nil {
		return "none"
	}
	defer file.Close()
	data := tk.Must(io.ReadAll(file))
	_, header, err := delta.Read(bytes.NewReader(data), target.Record.Content)
	tk.OK(f.t, err)
	for _, base := range bases {
		if base.Record.Content == header.Base {
			tk.OK(f.t, delta.Apply(io.Discard, base.Content, data, target.Record.Content))
			return base.Record.Name.Tag()
		}
	}
	return "one that was not offered"
}

// useUpTheRateLimit asks for deltas from thirty bases that the store lacks.
func (f *fixture) useUpTheRateLimit() {
	for i := range 30 {
		f.baseOf(second, untrusted, storetest.NewAsset("acme/tools/v0/tool.gz", []byte{byte(i)}))
	}
}

func TestADeltaComesFromTheNearestRelease(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, second, third}, func(t *testing.T, f *fixture) {
		tk.Equal(t, "the base", f.baseOf(third, untrusted, first, second), "v2")
	})
}

func TestTheSmallestDeltaInHandWins(t *testing.T) {
	t.Parallel()
	distant := storetest.NewAsset("acme/tools/v2.5/tool.gz", third.Content[:len(third.Content)*3/4])
	with(t, []storetest.Asset{second, distant, third}, func(t *testing.T, f *fixture) {
		tk.Equal(t, "the base that is nearest by name", f.baseOf(third, trusted, second, distant), "v2.5")
		f.baseOf(third, trusted, second)
		tk.Equal(t, "the base once both are made", f.baseOf(third, trusted, second, distant), "v2")
	})
}

func TestThereIsNoDeltaFromNothingOrFromItself(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		tk.Equal(t, "the base of none", f.baseOf(first, trusted), "none")
		tk.Equal(t, "the base of itself", f.baseOf(first, trusted, first), "none")
	})
}

func TestADeltaThatSavesLittleIsNotTriedTwice(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, unrelated}, func(t *testing.T, f *fixture) {
		tk.Equal(t, "the base", f.baseOf(unrelated, trusted, first), "none")
		f.useUpTheRateLimit()
		f.Clock.Advance(5 * time.Second) // for one more encoding
		f.baseOf(unrelated, untrusted, first)
		f.Commit(second)
		tk.Equal(t, "the base of another", f.baseOf(second, untrusted, first), "v1")
	})
}

func TestACollectedBaseIsNoFailure(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{second}, func(t *testing.T, f *fixture) {
		tk.Equal(t, "the base", f.baseOf(second, trusted, first), "none")
		tk.Equal(t, "the log", f.log.String(), "")
	})
}

func TestClientsMayCauseThirtyEncodingsAndThenOneInFourSeconds(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, second}, func(t *testing.T, f *fixture) {
		f.useUpTheRateLimit()
		f.Clock.Advance(3 * time.Second)
		tk.Equal(t, "the base just before", f.baseOf(second, untrusted, first), "none")
		f.Clock.Advance(2 * time.Second)
		tk.Equal(t, "the base just after", f.baseOf(second, untrusted, first), "v1")
	})
}

func TestATrustedCallerHasNoRateLimit(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, second}, func(t *testing.T, f *fixture) {
		f.useUpTheRateLimit()
		tk.Equal(t, "the base", f.baseOf(second, trusted, first), "v1")
	})
}

func TestAUseIsFollowedByZstdAndTheDeltasToEitherSide(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, second, third}, func(t *testing.T, f *fixture) {
		f.useUpTheRateLimit() // so that none is made on demand
		f.deriver.Used(second.Record)
		synctest.Wait()
		tk.Equal(t, "encodings", f.Encodings(second), "original zstd")
		tk.Equal(t, "its base", f.baseOf(second, untrusted, first), "v1")
		tk.Equal(t, "the base of the next", f.baseOf(third, untrusted, second), "v2")
	})
}

func TestNothingIsDerivedFromAnArchiveWithNoVersionInItsName(t *testing.T) {
	t.Parallel()
	archive := storetest.NewAsset("acme/tools/v1/a.tar.gz", first.Original)
	with(t, []storetest.Asset{archive}, func(t *testing.T, f *fixture) {
		calls := f.Calls(func() {
			f.deriver.Committed(archive.Record)
			tk.Must(f.deriver.Modules(t.Context(), archive.Record))
			synctest.Wait()
		})
		tk.Equal(t, "calls", calls, "")
	})
}

func TestAJobThatFailsIsLogged(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		f.Fail("put", "content/")
		<-f.deriver.Zstd(first.Record.Content, work.Awaited)
		tk.Contains(t, f.log.String(), "a background job failed", "zstd "+first.Digest().Hex(), "the store is away")
	})
}

func TestNeighboursAreTheReleasesToEitherSide(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first, third, unrelated}, func(t *testing.T, f *fixture) {
		tags := func(records []artifact.Record) (tags []string) {
			for _, r := range records {
				tags = append(tags, r.Name.Tag())
			}
			return tags
		}
		for tag, want := range map[string]string{
			"v1": "[] [v3]",
			"v2": "[v1] [v3]",
			"v3": "[v1] [v4]",
			"v5": "[v4] []",
		} {
			before, after := f.deriver.Neighbours(t.Context(), tk.Name("acme/tools/"+tag+"/tool.gz"))
			tk.Equal(t, "the neighbours of "+tag, fmt.Sprint(tags(before), tags(after)), want)
		}
	})
}

func TestAListOfModulesOutlivesItsContent(t *testing.T) {
	t.Parallel()
	with(t, nil, func(t *testing.T, f *fixture) {
		f.Write("modules/"+first.Digest().Hex()+".json", `{"main":"example.com/tool"}`)
		tk.Equal(t, "the module", tk.Must(f.deriver.Modules(t.Context(), first.Record)).Main, "example.com/tool")
	})
}

func TestADamagedListOfModulesIsMadeAgainAndRemembered(t *testing.T) {
	t.Parallel()
	with(t, []storetest.Asset{first}, func(t *testing.T, f *fixture) {
		f.Write("modules/"+first.Digest().Hex()+".json", "damaged")
		modules := func() { tk.Must(f.deriver.Modules(t.Context(), first.Record)) }
		tk.Equal(t, "writes", f.Calls(modules, "put"), "put modules")
		tk.Equal(t, "calls the second time", f.Calls(modules), "")
	})
}

func TestContentThatIsLostIsNotSaidToLinkNothing(t *testing.T) {
	t.Parallel()
	with(t, nil, func(t *testing.T, f *fixture) {
		_, err := f.deriver.Modules(t.Context(), first.Record)
		tk.Is(t, err, artifact.ErrAbsent)
		tk.Equal(t, "lists in the store", len(f.Keys("modules/")), 0)
	})
}

func TestAClientWaitsOutAnEncodingThatIsUnderWayButNotForEver(t *testing.T) {
	t.Parallel()
	for takes, want := range map[time.Duration]bool{30 * time.Second: true, time.Minute: false} {
		with(t, []storetest.Asset{first, second}, func(t *testing.T, f *fixture) {
			f.Before("list", "content/", func() { time.Sleep(takes) })
			file := f.deriver.Delta(t.Context(), derive.Request{
				Target: wire.Item{Record: second.Record}, Bases: []wire.Item{{Record: first.Record}},
				Newest: delta.V2, Wait: time.Second,
			})
			tk.Equal(t, fmt.Sprint("there is a delta that takes ", takes), file != nil, want)
			if file != nil {
				file.Close()
			}
			time.Sleep(takes)
		})
	}
}
