// Package health says what is wrong with a mirror, for as long as it lasts.
package health

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Area is the part of the mirror that a problem is in.
type Area string

// The areas.
const (
	InStore   Area = "store"
	InOrigins Area = "origins"
	InJobs    Area = "jobs"
	InContent Area = "damage"
)

// Areas are all of them, in the order of a report.
var Areas = []Area{InStore, InOrigins, InJobs, InContent}

// Problem is one thing that is wrong now. Its texts are plain sentences.
type Problem struct {
	Area  Area
	Since time.Time
	// Summary names no source, host or asset, so anyone may read it.
	Summary string
	// Detail is for admins only.
	Detail string
	// Next is what an operator should do. Command, if set, is the one that it speaks of.
	Next, Command string
}

// Report is the state of a mirror, as one replica sees it.
type Report struct {
	Problems []Problem
	// Origins are those that this replica has asked. Their names are for admins only.
	Origins []Origin
	// Jobs are those that are not over and the last of each kind, newest first. Their requests are for admins only.
	Jobs []wire.JobStatus
}

// In returns the problems of one area.
func (r Report) In(area Area) []Problem {
	return slices.DeleteFunc(slices.Clone(r.Problems), func(p Problem) bool { return p.Area != area })
}

// Options configure a Monitor.
type Options struct {
	// Store is the watch on the store of Blobs. The default sees only the monitor's own calls.
	Store    *StoreWatch
	Origins  *Origins
	Blobs    *blobs.Blobs
	Catalog  *catalog.Catalog
	Activity *activity.Log
	Group    *work.Group
	// Jobs may be nil.
	Jobs Jobs
	// Offline says that damage cannot be mended from an origin.
	Offline bool
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock
}

// Monitor gathers what is wrong.
type Monitor struct {
	opts Options
	// checked is when each note of damage was last held against the store. Only one recheck runs at a time.
	checked map[string]time.Time

	mu sync.Mutex
	// lookedAt is when the last look at the store ended, and lookingSince when the one in progress began.
	lookedAt, lookingSince time.Time
	// foundFull is when the disk was first found full, or zero.
	foundFull time.Time
	damage    damage
	// jobs are as they were last listed. freshFailures, by id, are those that have been seen since.
	jobs          []wire.JobStatus
	freshFailures map[string]wire.JobStatus
}

// New returns a Monitor that has not yet looked at the store.
func New(opts Options) *Monitor {
	if opts.Store == nil {
		opts.Store = WatchStore(opts.Blobs.Store, opts.Clock)
	}
	return &Monitor{opts: opts, checked: map[string]time.Time{}, freshFailures: map[string]wire.JobStatus{}}
}

const (
	// RefreshInterval is how often Refresh should be called.
	RefreshInterval = time.Minute
	// freshFor bounds how often reports ask the store, however many are wanted.
	freshFor = time.Second
	// patience is how long a report waits for the store, which is then said not to answer.
	patience = 2 * time.Second
	// lookLimit is when a look is given up.
	lookLimit = 20 * time.Second
)

// Report looks at the store, and returns the state. It waits two seconds at most, and not for a store that is away.
func (m *Monitor) Report(ctx context.Context) Report {
	m.mu.Lock()
	isFresh := m.opts.Clock.Since(m.lookedAt) < freshFor
	m.mu.Unlock()
	if isFresh {
		return m.Current()
	}
	wait := patience
	if m.isStoreAway() {
		wait = patience / 10 // enough to see that it is back
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	m.Refresh(ctx)
	return m.Current()
}

// Current returns what is known, and asks nobody.
func (m *Monitor) Current() Report {
	m.mu.Lock()
	damage := m.damage
	m.mu.Unlock()
	origins, ofOrigins := m.opts.Origins.State()
	jobs, ofJobs := m.jobState()
	return Report{
		Problems: slices.Concat(m.storeProblems(), ofOrigins, ofJobs, m.damageProblems(damage)),
		Origins:  origins,
		Jobs:     jobs,
	}
}

// Refresh reads what replicas have noted in the store, and drops what has been mended. It goes on when ctx ends.
func (m *Monitor) Refresh(ctx context.Context) {
	if m.opts.Group.Share(ctx, "health: look", m.look) != nil {
		return // the report says what is wrong with the store
	}
	_ = m.opts.Group.Share(ctx, "health: recheck", m.recheck) // what cannot be checked stays noted
}

func (m *Monitor) look(ctx context.Context) error {
	m.mu.Lock()
	m.lookingSince = m.opts.Clock.Now()
	m.mu.Unlock()

	limited, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	err := m.read(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		m.opts.Store.noteSilence(fault.Unavailable("the store gave no answer in %s", lookLimit), lookLimit)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.lookingSince = time.Time{}
	m.lookedAt = m.opts.Clock.Now()
	return err
}

func (m *Monitor) read(ctx context.Context) error {
	if err := m.readDamage(ctx); err != nil {
		return err
	}
	m.opts.Store.retry(ctx)
	return m.readJobs(ctx)
}
