package work

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEveryRunsUntilTheGroupCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, runs := NewGroup(), 0
		g.Every(time.Hour, func(context.Context) { runs++ })
		g.Every(0, func(context.Context) { t.Error("ran with no interval") })
		time.Sleep(210 * time.Minute)
		g.Close()
		tk.Equal(t, "runs", runs, 3)
	})
}

func TestAClosedGroupStartsNothing(t *testing.T) {
	g := NewGroup()
	g.Close()
	tk.Equal(t, "started", g.Go(func(context.Context) {}), false)
	tk.Is(t, g.Share(t.Context(), "key", func(context.Context) error { return nil }), ErrClosed)
}

func TestSharedWorkOutlivesTheCallerThatBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, runs := NewGroup(), 0
		defer g.Close()
		job := func(ctx context.Context) error {
			runs++
			time.Sleep(time.Hour)
			return ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		tk.Is(t, g.Share(impatient, "key", job), context.DeadlineExceeded)
		tk.OK(t, g.Share(t.Context(), "key", job))
		tk.Equal(t, "runs", runs, 1)
	})
}

func TestWantedJobsGoFirstAndEachRunsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup()
		defer g.Close()
		var order []string
		q := NewQueue(g, 1, func(key string, _ error) { order = append(order, key) })
		job := func(context.Context) error {
			time.Sleep(time.Minute)
			return nil
		}
		q.Add("running", Ahead, job)
		synctest.Wait()
		last := q.Add("patient", Ahead, job)
		q.Add("promoted", Ahead, job)
		q.Add("urgent", Wanted, job)
		q.Add("promoted", Wanted, job)
		q.Add("patient", Ahead, job)
		tk.Equal(t, "jobs", q.Len(), 4)

		<-last
		time.Sleep(time.Hour)
		tk.Equal(t, "order", strings.Join(order, " "), "running urgent promoted patient")
		tk.Equal(t, "a finished job is known", q.Has("patient"), false)
	})
}

func TestNoJobIsDroppedHoweverManyWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, done := NewGroup(), 0
		defer g.Close()
		q := NewQueue(g, 1, func(string, error) { done++ })
		q.Add("slow", Ahead, func(ctx context.Context) error { return clock.Sleep(ctx, time.Minute) })
		for i := range 30_000 {
			q.Add(strconv.Itoa(i), Ahead, func(context.Context) error { return nil })
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		tk.Equal(t, "jobs done", done, 30_001)
	})
}

func TestDoGivesTheResultOfTheJobThatWasThereFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup()
		defer g.Close()
		q := NewQueue(g, 1, func(string, error) {})
		q.Add("key", Ahead, func(context.Context) error {
			time.Sleep(time.Minute)
			return ErrClosed
		})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		tk.Is(t, q.Do(impatient, "key", Ahead, nil), context.DeadlineExceeded)
		tk.Is(t, q.Do(t.Context(), "key", Ahead, nil), ErrClosed)
	})
}

func TestAnAwaitedJobDoesNotWaitBehindALongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup()
		defer g.Close()
		q := NewQueue(g, 1, func(string, error) {})
		endless := func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		}
		q.Add("long", Ahead, endless)
		synctest.Wait()
		q.Add("also long", Wanted, endless)
		<-q.Add("awaited", Awaited, func(context.Context) error { return nil })
		tk.Equal(t, "jobs left", q.Len(), 2)
	})
}
