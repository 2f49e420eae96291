package metrics_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// sized is a store, and the metrics that follow it.
type sized struct {
	t        *testing.T
	metrics  *metrics.Metrics
	bare     store.Store
	observed store.Store
}

func newSized(t *testing.T) sized {
	m := metrics.New()
	m.Clock = &clock.Clock{}
	bare := tk.Must(store.NewDisk(t.TempDir()))
	return sized{t: t, metrics: m, bare: bare, observed: store.Intercept(bare, m.ObserveStore)}
}

func (s sized) put(to store.Store, key string, size int) {
	tk.OK(s.t, to.Put(s.t.Context(), key, strings.NewReader(strings.Repeat("x", size)), int64(size)))
}

func (s sized) measure() { tk.OK(s.t, s.metrics.MeasureStore(s.t.Context(), s.observed)) }

func (s sized) is(what string, want int64) {
	s.t.Helper()
	got, known := s.metrics.StoreSize()
	tk.Equal(s.t, "known "+what, known, true)
	tk.Equal(s.t, "the size "+what, got, want)
}

func TestAnObjectCountsOnceHoweverOftenItIsWritten(t *testing.T) {
	s := newSized(t)
	s.put(s.bare, "content/aa/old", 1)
	s.measure()
	for range 2 {
		s.put(s.observed, "content/aa/old", 1)
		s.put(s.observed, "members/aa/new", 10)
		s.put(s.observed, "records/a", 100)
	}
	s.is("after the writes", 11)
	for range 2 {
		tk.OK(t, s.observed.Delete(t.Context(), "content/aa/old"))
	}
	s.is("after a deletion", 10)
}

func TestAWriteDuringTheListingIsNotLost(t *testing.T) {
	s := newSized(t)
	s.put(s.bare, "content/aa/gone", 1)
	late := store.Intercept(s.bare, func(call store.Call, do func() error) error {
		if call.Key == "members/" {
			s.put(s.observed, "content/aa/late", 10)
			tk.OK(t, s.observed.Delete(t.Context(), "content/aa/gone"))
		}
		return do()
	})
	tk.OK(t, s.metrics.MeasureStore(t.Context(), late))
	s.is("after the listing", 10)
}

func TestAFailureChangesNoSize(t *testing.T) {
	s := newSized(t)
	s.put(s.bare, "content/aa/old", 1)
	s.measure()
	away := store.Intercept(s.bare, func(store.Call, func() error) error { return artifact.ErrUnavailable })
	tk.Is(t, s.metrics.MeasureStore(t.Context(), away), artifact.ErrUnavailable)
	err := store.Intercept(away, s.metrics.ObserveStore).Put(t.Context(), "content/aa/new", strings.NewReader("x"), 1)
	tk.Is(t, err, artifact.ErrUnavailable)
	s.is("after the failures", 1)
}

func TestASizeThatIsNotKnownIsNotZero(t *testing.T) {
	s := newSized(t)
	s.put(s.bare, "content/aa/old", 7)
	s.metrics.Record()
	tk.Lacks(t, scrape(s.metrics), "planton_mirror_store_bytes")
	tk.Equal(t, "measured", s.metrics.History()[0].Measured, false)

	s.measure()
	tk.Contains(t, scrape(s.metrics), "planton_mirror_store_bytes 7\n")
	tk.Equal(t, "the chart's start", s.metrics.History()[0].StoreBytes, 7)
}

func TestHistoryIsOfTheLastDay(t *testing.T) {
	m := newSized(t).metrics
	for range 48 {
		m.Record()
		m.Hits.Add(1)
		m.Clock.Advance(time.Hour)
	}
	history := m.History()
	last := history[len(history)-1]
	tk.Equal(t, "the span", last.Time.Sub(history[0].Time), 24*time.Hour)
	tk.Equal(t, "hits at the start", history[0].Hits, 0)
	tk.Equal(t, "hits at the end", last.Hits, 24)
}

func TestHistoryGoesOnAfterARestart(t *testing.T) {
	s := newSized(t)
	s.put(s.bare, "content/aa/old", 7)
	s.measure()
	s.metrics.Record()
	s.metrics.Hits.Add(2)
	file := filepath.Join(t.TempDir(), "history.json")
	tk.OK(t, s.metrics.SaveHistory(file, "store"))

	next := metrics.New()
	next.LoadHistory(file, "store")
	next.Hits.Add(1)
	history := next.History()
	tk.Equal(t, "samples", len(history), 3)
	tk.Equal(t, "hits", history[2].Hits, 3)
	tk.Contains(t, scrape(next), "planton_mirror_store_bytes 7\n", "planton_mirror_hits_total 1\n")

	other := metrics.New()
	other.LoadHistory(file, "another store")
	other.LoadHistory(tk.WriteFile(t, file, "{"), "store")
	tk.Equal(t, "samples from files that do not fit", len(other.History()), 1)
}

func TestTheStoreIsListedSoonerOnlyIfOthersHaveAddedMuch(t *testing.T) {
	s := newSized(t)
	var indexed int64
	m := metrics.Measurer{Metrics: s.metrics, Store: s.bare, Indexed: func() (int64, error) { return indexed, nil }}
	step := func(what string, want int64) {
		t.Helper()
		tk.OK(t, m.Step(t.Context()))
		s.is(what, want)
	}
	step("at the start", 0)
	s.put(s.bare, "content/aa/theirs", 100)
	indexed += 5000 // most of it is kept as deltas
	step("after another replica's release", 100)

	s.put(s.bare, "content/aa/small", 10)
	indexed += 10
	step("after a small addition", 100)
	s.put(s.observed, "content/aa/ours", 1000)
	indexed += 1000
	step("after this replica's release", 1100)
	s.metrics.Clock.Advance(6 * time.Hour)
	step("after six hours", 1110)
}
