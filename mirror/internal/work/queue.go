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
	q := &Queue{urgent: make(chan *job, 32), ahead: make(chan *job, 8192), jobs: map[string]*job{}, finished: finished}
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
	if !known {
		j = &job{key: key, run: run, done: make(chan struct{})}
	} else if !urgent || j.urgent {
		return j.done
	}
	line := q.ahead
	if urgent {
		line = q.urgent
	}
	select {
	case line <- j:
		q.jobs[key], j.urgent = j, urgent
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
		var j *job
		select {
		case j = <-q.urgent:
		default:
			select {
			case j = <-q.urgent:
			case j = <-q.ahead:
			case <-ctx.Done():
				return
			}
		}
		if j.claimed.Swap(true) {
			continue
		}
		if err := j.run(ctx); ctx.Err() == nil {
			q.finished(j.key, err)
		}
		q.mu.Lock()
		delete(q.jobs, j.key)
		q.mu.Unlock()
		close(j.done)
	}
}
