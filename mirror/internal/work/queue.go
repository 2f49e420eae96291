package work

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Priority says how soon a job is needed.
type Priority int

const (
	// Ahead is for what may be asked for one day.
	Ahead Priority = iota
	// Wanted is for what clients ask for, and do without meanwhile.
	Wanted
	// Awaited is for what a client is waiting for.
	Awaited
)

// Queue runs jobs that need a core each, the most needed first. Some take
// minutes, so half of its workers stay free for those that a client waits for.
type Queue struct {
	lines    [Awaited + 1]chan *job
	mu       sync.Mutex
	jobs     map[string]*job
	finished func(key string, err error)
}

type job struct {
	key      string
	run      func(context.Context) error
	claimed  atomic.Bool // a job can be in several lines
	priority Priority
	done     chan struct{}
}

// NewQueue starts a number of workers for any job, and as many for awaited ones. finished hears of every job's end.
func NewQueue(g *Group, workers int, finished func(key string, err error)) *Queue {
	q := &Queue{jobs: map[string]*job{}, finished: finished}
	q.lines[Ahead] = make(chan *job, 8192)
	q.lines[Wanted] = make(chan *job, 256)
	q.lines[Awaited] = make(chan *job, 32)
	for range workers {
		g.Go(func(ctx context.Context) { q.work(ctx, q.nextOfAny) })
		g.Go(func(ctx context.Context) { q.work(ctx, q.nextAwaited) })
	}
	return q
}

// Add queues a job unless one with this key is waiting or running. The channel
// is closed when it has run, or at once if the queue is full.
func (q *Queue) Add(key string, priority Priority, run func(context.Context) error) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	j, known := q.jobs[key]
	if known && j.priority >= priority {
		return j.done // it needs no promotion
	}
	if !known {
		j = &job{key: key, run: run, done: make(chan struct{})}
	}
	select {
	case q.lines[priority] <- j:
		q.jobs[key] = j
		j.priority = priority
	default:
		if !known {
			close(j.done)
		}
	}
	return j.done
}

// Has reports whether a job with this key is waiting or running.
func (q *Queue) Has(key string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.jobs[key] != nil
}

// IsRunning reports whether a job with this key has begun, and not ended.
func (q *Queue) IsRunning(key string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.jobs[key]
	return j != nil && j.claimed.Load()
}

// Len returns the number of jobs waiting or running.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// work performs what next gives it. That waits for a job, and returns nil once ctx has ended.
func (q *Queue) work(ctx context.Context, next func(context.Context) *job) {
	for ctx.Err() == nil {
		j := next(ctx)
		if j == nil {
			return
		}
		if j.claimed.CompareAndSwap(false, true) {
			q.perform(ctx, j)
		}
	}
}

func (q *Queue) nextOfAny(ctx context.Context) *job {
	for _, line := range slices.Backward(q.lines[:]) {
		select {
		case j := <-line:
			return j
		default:
		}
	}
	select {
	case j := <-q.lines[Awaited]:
		return j
	case j := <-q.lines[Wanted]:
		return j
	case j := <-q.lines[Ahead]:
		return j
	case <-ctx.Done():
		return nil
	}
}

func (q *Queue) nextAwaited(ctx context.Context) *job {
	select {
	case j := <-q.lines[Awaited]:
		return j
	case <-ctx.Done():
		return nil
	}
}

func (q *Queue) perform(ctx context.Context, j *job) {
	err := j.run(ctx)
	if ctx.Err() == nil { // a shutdown is not the job's failure
		q.finished(j.key, err)
	}
	q.mu.Lock()
	delete(q.jobs, j.key)
	q.mu.Unlock()
	close(j.done)
}
