package work

import (
	"context"
	"sync"
	"sync/atomic"
)

// Queue runs jobs that need a core each on a fixed number of workers. Jobs that
// a client waits for go first.
type Queue struct {
	urgent, ahead chan *job
	mu            sync.Mutex
	jobs          map[string]*job
	finished      func(key string, err error)
}

type job struct {
	key     string
	run     func(context.Context) error
	claimed atomic.Bool // a job can be in both lines
	urgent  bool
	done    chan struct{}
}

// NewQueue starts the workers. finished hears of every job's end.
func NewQueue(g *Group, workers int, finished func(key string, err error)) *Queue {
	q := &Queue{
		urgent:   make(chan *job, 32),
		ahead:    make(chan *job, 8192),
		jobs:     map[string]*job{},
		finished: finished,
	}
	for range workers {
		g.Go(q.work)
	}
	return q
}

// Add queues a job unless one with this key is waiting or running. The channel
// is closed when it has run, or at once if the queue is full.
func (q *Queue) Add(key string, urgent bool, run func(context.Context) error) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	j, known := q.jobs[key]
	if known && (j.urgent || !urgent) {
		return j.done // it needs no promotion
	}
	if !known {
		j = &job{key: key, run: run, done: make(chan struct{})}
	}
	line := q.ahead
	if urgent {
		line = q.urgent
	}
	select {
	case line <- j:
		q.jobs[key] = j
		j.urgent = urgent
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

// Len returns the number of jobs waiting or running.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

func (q *Queue) work(ctx context.Context) {
	for ctx.Err() == nil {
		j := q.next(ctx)
		if j == nil {
			return
		}
		if j.claimed.CompareAndSwap(false, true) {
			q.perform(ctx, j)
		}
	}
}

// next waits for a job, and returns nil once ctx has ended.
func (q *Queue) next(ctx context.Context) *job {
	select {
	case j := <-q.urgent:
		return j
	default:
	}
	select {
	case j := <-q.urgent:
		return j
	case j := <-q.ahead:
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
