package work

import (
	"context"
	"sync"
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
//
// It is never full, and drops nothing. It holds a key once, and every key is of something that the store has.
type Queue struct {
	finished func(key string, err error)

	mu    sync.Mutex
	added *sync.Cond
	// lines can have a job more than once, if it was promoted.
	lines [Awaited + 1][]*job
	jobs  map[string]*job
}

type job struct {
	key      string
	run      func(context.Context) error
	priority Priority
	begun    bool
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// NewQueue starts a number of workers for any job, and as many for awaited ones. finished hears of every job's end.
func NewQueue(g *Group, workers int, finished func(key string, err error)) *Queue {
	q := &Queue{jobs: map[string]*job{}, finished: finished}
	q.added = sync.NewCond(&q.mu)
	for range workers {
		g.Go(func(ctx context.Context) { q.work(ctx, Ahead) })
		g.Go(func(ctx context.Context) { q.work(ctx, Awaited) })
	}
	return q
}

// Add queues a job unless one with this key is waiting or running. The channel is closed when it has run.
func (q *Queue) Add(key string, priority Priority, run func(context.Context) error) <-chan struct{} {
	return q.add(key, priority, run).done
}

// Do is Add that waits for the job's result. The job stays queued if ctx ends first.
func (q *Queue) Do(ctx context.Context, key string, priority Priority, run func(context.Context) error) error {
	j := q.add(key, priority, run)
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *Queue) add(key string, priority Priority, run func(context.Context) error) *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	j, known := q.jobs[key]
	if known && j.priority >= priority {
		return j // it needs no promotion
	}
	if !known {
		j = &job{key: key, run: run, done: make(chan struct{})}
		q.jobs[key] = j
	}
	j.priority = priority
	q.lines[priority] = append(q.lines[priority], j)
	q.added.Broadcast()
	return j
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
	return j != nil && j.begun
}

// Len returns the number of jobs waiting or running.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// work performs the jobs of a priority or a higher one, until ctx ends.
func (q *Queue) work(ctx context.Context, least Priority) {
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.added.Broadcast()
	})
	for {
		j := q.await(ctx, least)
		if j == nil {
			return
		}
		q.perform(ctx, j)
	}
}

// await returns nil once ctx has ended.
func (q *Queue) await(ctx context.Context, least Priority) *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ctx.Err() == nil {
		if j := q.take(least); j != nil {
			return j
		}
		q.added.Wait()
	}
	return nil
}

// take needs the lock.
func (q *Queue) take(least Priority) *job {
	for priority := Awaited; priority >= least; priority-- {
		for len(q.lines[priority]) > 0 {
			j := q.lines[priority][0]
			q.lines[priority] = q.lines[priority][1:]
			if !j.begun {
				j.begun = true
				return j
			}
		}
	}
	return nil
}

func (q *Queue) perform(ctx context.Context, j *job) {
	j.err = j.run(ctx)
	if ctx.Err() == nil { // a shutdown is not the job's failure
		q.finished(j.key, j.err)
	}
	q.mu.Lock()
	delete(q.jobs, j.key)
	q.mu.Unlock()
	close(j.done)
}
