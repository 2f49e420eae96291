package jobs_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// jobTakes is how long every job here runs.
const jobTakes = 10 * time.Minute

// site is a store, and what all of its replicas have done.
type site struct {
	t         *testing.T
	store     store.Store
	born      time.Time
	schedules []jobs.Schedule
	log       tk.Log
	isFull    atomic.Bool
	// report and err are how each job ends.
	report wire.Report
	err    error

	mu    sync.Mutex
	began []string
}

type replica struct {
	*jobs.Runner
	group *work.Group
	// cutOff fails its calls to the store, and calls counts them.
	cutOff atomic.Bool
	calls  atomic.Int64
}

func atASite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &site{t: t, store: tk.Must(store.NewDisk(t.TempDir())), born: time.Now()})
	})
}

// replica returns once the replica has begun whatever was waiting for it.
func (s *site) replica(name string) *replica {
	r := s.starting(name)
	time.Sleep(time.Second)
	synctest.Wait()
	return r
}

func (s *site) starting(name string) *replica {
	r := &replica{group: work.NewGroup()}
	s.t.Cleanup(r.group.Close)
	schedules := slices.Clone(s.schedules)
	r.Runner = jobs.New(jobs.Options{
		Store: store.Intercept(s.store, func(call store.Call, do func() error) error {
			r.calls.Add(1)
			if r.cutOff.Load() {
				return fault.Unavailable("the store is away")
			}
			if s.isFull.Load() && call.Op == "put" {
				return fault.New(fault.ErrFull, "the disk is full")
			}
			return do()
		}),
		Group:     r.group,
		Log:       slog.New(slog.NewTextHandler(&s.log, nil)),
		Replica:   name,
		Perform:   s.performer(name),
		Schedules: func() []jobs.Schedule { return slices.Clone(schedules) },
		Born:      s.born,
	})
	r.Watch()
	return r
}

func (s *site) performer(replica string) jobs.Performer {
	return func(ctx context.Context, job wire.JobStatus, progress *work.Progress) (wire.Report, error) {
		s.mu.Lock()
		s.began = append(s.began, job.Kind+" on "+replica)
		report, err := s.report, s.err
		s.mu.Unlock()
		progress.Begin("working", 10)
		for range 10 {
			if err := clock.Sleep(ctx, jobTakes/10); err != nil {
				return wire.Report{}, err
			}
			progress.Advance()
		}
		return report, err
	}
}

func (s *site) runs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.began, ", ")
}

func (s *site) endWith(report wire.Report, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report = report
	s.err = err
}

// crash stops a replica without a last word to the store.
func (r *replica) crash() {
	r.cutOff.Store(true)
	r.group.Close()
}

func (r *replica) start(t *testing.T, kind string, request wire.Job) string {
	defer synctest.Wait()
	return tk.Must(r.Start(t.Context(), jobs.Order{Kind: kind, Request: request, Actor: "admin"})).ID
}

func (r *replica) state(t *testing.T, id string) wire.JobState {
	synctest.Wait()
	return tk.Must(r.Status(t.Context(), id)).State
}

func TestAJobOutlivesItsCallerAndShowsOnEveryReplica(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		s.endWith(wire.Report{Items: []wire.ReportItem{{Verb: "removed", Size: 7}}}, nil)
		a, b := s.replica("a"), s.replica("b")
		connection, hangUp := context.WithCancel(t.Context())
		id := tk.Must(a.Start(connection, jobs.Order{Kind: "gc", Actor: "admin"})).ID
		hangUp()

		midway := tk.Must(b.Await(t.Context(), id, 210*time.Second))
		tk.Equal(t, "progress", midway.Progress, wire.Progress{Step: "working", Done: 3, Total: 10})

		end := tk.Must(b.Await(t.Context(), id, time.Hour))
		tk.Equal(t, "state", end.State, wire.JobSucceeded)
		tk.Equal(t, "items", len(end.Report.Items), 1)
		tk.Equal(t, "items in a list", len(tk.Must(b.List(t.Context()))[0].Report.Items), 0)
		tk.Equal(t, "runs", s.runs(), "gc on a")
	})
}

func TestJobsOfOneKindTakeTurns(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		first := a.start(t, "gc", wire.Job{})
		second := a.start(t, "gc", wire.Job{})
		other := a.start(t, "sync", wire.Job{})
		tk.Equal(t, "a job that has begun stands in for a new one", second == first, false)
		tk.Equal(t, "the id of a third like the second", a.start(t, "gc", wire.Job{}), second)
		tk.Equal(t, "the second", a.state(t, second), wire.JobWaiting)
		tk.Equal(t, "another kind", a.state(t, other), wire.JobRunning)
		time.Sleep(jobTakes + time.Second)
		tk.Equal(t, "the second after the first", a.state(t, second), wire.JobRunning)
	})
}

func TestTooManyJobsAreRefused(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		for i := range 100 {
			a.start(t, "gc", wire.Job{Settings: map[string]string{"keep-last": strconv.Itoa(i)}})
		}
		_, err := a.Start(t.Context(), jobs.Order{Kind: "gc"})
		tk.Is(t, err, fault.ErrThrottled)
	})
}

func TestAnyReplicaCancelsAJob(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a, b := s.replica("a"), s.replica("b")
		running, waiting := a.start(t, "gc", wire.Job{}), a.start(t, "gc", wire.Job{})
		tk.Must(a.Cancel(t.Context(), waiting))
		tk.Equal(t, "the one that waited", a.state(t, waiting), wire.JobCancelled)
		tk.Must(b.Cancel(t.Context(), running))
		time.Sleep(6 * time.Second)
		tk.Equal(t, "the one that ran", b.state(t, running), wire.JobCancelled)
		tk.Equal(t, "runs", s.runs(), "gc on a")

		_, err := b.Cancel(t.Context(), running)
		tk.Is(t, err, fault.ErrConflict)
		for _, id := range []string{"gc-20000101-000000-nosuch", "../format", ""} {
			_, err = b.Cancel(t.Context(), id)
			tk.Is(t, err, artifact.ErrAbsent)
		}
	})
}

func TestAJobIsTakenUpAfterAShutdown(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		id := a.start(t, "sync", wire.Job{})
		for range 5 { // more often than it may crash
			a.group.Close()
			a = s.replica("a")
		}
		end := tk.Must(a.Await(t.Context(), id, time.Hour))
		tk.Equal(t, "state", end.State, wire.JobSucceeded)
		tk.Equal(t, "resumed", end.Resumed, 5)
	})
}

func TestAnotherReplicaTakesUpAJobOnlyOnceItsOwnIsSilent(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a, b := s.replica("a"), s.replica("b")
		id := a.start(t, "sync", wire.Job{})
		time.Sleep(jobTakes / 2)
		tk.Equal(t, "runs while it speaks", s.runs(), "sync on a")
		a.crash()
		for range 12 { // somebody who watches must not keep it from that
			time.Sleep(10 * time.Second)
			tk.Must(b.List(t.Context()))
		}
		tk.Equal(t, "runs", s.runs(), "sync on a, sync on b")
		tk.Equal(t, "state", tk.Must(b.Await(t.Context(), id, time.Hour)).State, wire.JobSucceeded)
	})
}

func TestWhatIsNotTakenUpSaysWhy(t *testing.T) {
	for reason, interrupt := range map[string]func(*testing.T, *site, *replica) string{
		"stopped dead": func(t *testing.T, s *site, a *replica) string {
			id := a.start(t, "gc", wire.Job{})
			a.crash()
			s.replica("a").crash()
			s.replica("a").crash()
			return id
		},
		"for a day": func(t *testing.T, _ *site, a *replica) string {
			id := a.start(t, "gc", wire.Job{})
			a.group.Close()
			time.Sleep(25 * time.Hour)
			return id
		},
		"run the command again": func(t *testing.T, s *site, a *replica) string {
			defer a.crash()
			return tk.Must(a.Start(t.Context(), jobs.Order{Kind: "import", Upload: s.performer("a")})).ID
		},
		"was cancelled": func(t *testing.T, s *site, a *replica) string {
			id := a.start(t, "gc", wire.Job{})
			b := s.replica("b")
			a.crash()
			tk.Must(b.Cancel(t.Context(), id))
			return id
		},
	} {
		t.Run(reason, func(t *testing.T) {
			atASite(t, func(t *testing.T, s *site) {
				id := interrupt(t, s, s.replica("a"))
				before := s.runs()
				status := tk.Must(s.replica("a").Status(t.Context(), id))
				tk.Contains(t, fmt.Sprint(status.Err()), reason)
				tk.Equal(t, "runs", s.runs(), before)
			})
		})
	}
}

func TestAScheduleCountsFromTheLastRunAndNotFromStartUp(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		s.schedules = []jobs.Schedule{{Kind: "gc", Interval: 3 * time.Hour}}
		for range 7 {
			a := s.replica("a")
			time.Sleep(time.Hour)
			a.group.Close()
		}
		tk.Equal(t, "runs in seven hours, with a restart in each", s.runs(), "gc on a, gc on a")
	})
}

func TestReplicasShareASchedule(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		s.schedules = []jobs.Schedule{{Kind: "sync", Interval: 50 * time.Minute, AtOnce: true}}
		for _, name := range []string{"a", "b", "c"} {
			s.replica(name)
			time.Sleep(300 * time.Millisecond)
		}
		time.Sleep(150 * time.Minute)
		tk.Equal(t, "runs", strings.Count(s.runs(), "sync"), 3)
	})
}

func TestReplicasThatStartTogetherBeginEachJobOnce(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		first := s.replica("first")
		first.start(t, "gc", wire.Job{})
		first.group.Close()
		s.schedules = []jobs.Schedule{{Kind: "sync", Interval: time.Hour, AtOnce: true}}
		for _, name := range []string{"a", "b", "c"} {
			s.starting(name)
		}
		time.Sleep(30 * time.Minute)
		tk.Equal(t, "runs of gc", strings.Count(s.runs(), "gc"), 2)
		tk.Equal(t, "runs of sync", strings.Count(s.runs(), "sync"), 1)
	})
}

func TestAnOutageOfTheStoreIsNotTakenForACrash(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a, b := s.replica("a"), s.replica("b")
		a.start(t, "sync", wire.Job{})
		time.Sleep(time.Minute)
		a.cutOff.Store(true)
		tk.Must(b.List(t.Context()))
		b.cutOff.Store(true)
		time.Sleep(3 * time.Minute)
		b.cutOff.Store(false)
		time.Sleep(10 * time.Second)
		a.cutOff.Store(false)
		time.Sleep(jobTakes)
		tk.Equal(t, "runs", s.runs(), "sync on a")
	})
}

func TestAJobThatCannotBeSettledOnAFullDiskStopsNoSchedule(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		tk.Must(a.Start(t.Context(), jobs.Order{Kind: "import", Upload: s.performer("a")}))
		a.crash()
		s.isFull.Store(true)
		s.schedules = []jobs.Schedule{{Kind: "gc", Interval: time.Hour, AtOnce: true}}
		s.replica("a")
		tk.Equal(t, "runs", s.runs(), "import on a, gc on a")
	})
}

func TestAGCThatCannotBeSettledOnAFullDiskHoldsUpNoOther(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		a.start(t, "gc", wire.Job{})
		a.crash()
		s.isFull.Store(true)
		time.Sleep(48 * time.Hour)
		s.schedules = []jobs.Schedule{{Kind: "gc", Interval: time.Hour}}
		s.replica("a")
		time.Sleep(time.Hour + time.Minute)
		tk.Equal(t, "runs", s.runs(), "gc on a, gc on a")
	})
}

func TestOnlyTheSameRequestCountsForASchedule(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		s.schedules = []jobs.Schedule{{Kind: "gc", Interval: time.Hour}, {Kind: "compact", Interval: time.Hour}}
		a := s.replica("a")
		time.Sleep(30 * time.Minute)
		a.start(t, "gc", wire.Job{Settings: map[string]string{}})
		a.start(t, "compact", wire.Job{DryRun: true})
		time.Sleep(40 * time.Minute)
		tk.Equal(t, "runs", s.runs(), "gc on a, compact on a, compact on a")
	})
}

func TestAScheduledJobThatMetAnOutageIsTriedAgainWithinTheHour(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		s.schedules = []jobs.Schedule{{Kind: "gc", Interval: 7 * 24 * time.Hour, AtOnce: true}}
		s.endWith(wire.Report{}, fault.Unavailable("the origin is away"))
		s.replica("a")
		s.endWith(wire.Report{}, nil)
		time.Sleep(4 * time.Hour)
		tk.Equal(t, "runs", s.runs(), "gc on a, gc on a")
		tk.Contains(t, s.log.String(), "a scheduled job had problems", "the origin is away")
	})
}

func TestAFailedScheduleStaysAmongTheLatestUntilItSucceeds(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		listed := wire.Job{Select: []wire.Selection{{Source: "planton"}}}
		s.schedules = []jobs.Schedule{{Kind: "sync", Request: listed, Interval: time.Hour, AtOnce: true}}
		var problems wire.Report
		problems.Fail(fault.Absent("no such release"))
		s.endWith(problems, nil)
		a := s.replica("a")
		latest := func() (states []wire.JobState) {
			for _, status := range a.Latest() {
				states = append(states, status.State)
			}
			return states
		}
		s.endWith(wire.Report{}, nil)
		time.Sleep(jobTakes + time.Minute)
		a.start(t, "sync", wire.Job{Select: []wire.Selection{{Source: "other"}}})
		a.start(t, "gc", wire.Job{DryRun: true})
		tk.Equal(t, "beside another sync", fmt.Sprint(latest()), "[running failed]")
		time.Sleep(jobTakes + time.Minute)
		tk.Equal(t, "after it", fmt.Sprint(latest()), "[succeeded failed]")
		time.Sleep(65 * time.Minute)
		tk.Equal(t, "after its own next run", fmt.Sprint(latest()), "[succeeded]")
	})
}

func TestAJobRunsThoughTheStoreTakesNoNoteOfIt(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		a.cutOff.Store(true)
		id := a.start(t, "gc", wire.Job{})
		tk.Equal(t, "state", tk.Must(a.Await(t.Context(), id, time.Hour)).State, wire.JobSucceeded)
		tk.Contains(t, s.log.String(), "cannot note a job")
		a.cutOff.Store(false)
		time.Sleep(time.Minute)
		tk.Equal(t, "state elsewhere, once the store is back", s.replica("b").state(t, id), wire.JobSucceeded)
	})
}

func TestOldJobsAreForgottenAndDamagedNotesPassedOver(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		tk.OK(t, store.PutJSON(t.Context(), s.store, "jobs/gc-19990101-000000-damage.json", "no note"))
		s.endWith(wire.Report{Items: []wire.ReportItem{{Verb: "removed"}}}, nil)
		a := s.replica("a")
		for range 23 {
			tk.Must(a.Await(t.Context(), a.start(t, "gc", wire.Job{}), time.Hour))
		}
		time.Sleep(time.Minute)
		tk.Equal(t, "jobs", len(tk.Must(a.List(t.Context()))), 20)
		tk.Equal(t, "keys", len(tk.Must(store.Keys(t.Context(), s.store, "jobs/", ""))), 2*20+1)
	})
}

func TestAnIdleReplicaAsksTheStoreTwiceAMinute(t *testing.T) {
	atASite(t, func(t *testing.T, s *site) {
		a := s.replica("a")
		tk.Must(a.Await(t.Context(), a.start(t, "gc", wire.Job{}), time.Hour))
		time.Sleep(time.Second)
		before := a.calls.Load()
		time.Sleep(10 * time.Minute)
		tk.Equal(t, "calls", a.calls.Load()-before, 20)
	})
}
