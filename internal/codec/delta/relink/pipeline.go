package relink

import (
	"context"
	"runtime"
	"sync"
)

const maxWorkers = 4

// stages are what inOrder does with each job. A Job is used again once it is finished, and each worker has a Scratch.
type stages[Job, Scratch any] struct {
	start  func(job *Job, number int) error       // in order
	work   func(job *Job, scratch *Scratch) error // on every core
	finish func(job *Job) error                   // in order, on the caller's goroutine
}

// slot carries a job through the stages.
type slot[Job any] struct {
	job  Job
	done chan error
}

// inOrder runs count jobs, a few at a time. It returns the first error, once nothing is running any more.
func inOrder[Job, Scratch any](ctx context.Context, count int, s stages[Job, Scratch]) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	slots := make([]slot[Job], 2*workers+2)
	for i := range slots {
		slots[i].done = make(chan error, 1)
	}
	waiting := make(chan *slot[Job], len(slots))
	var running sync.WaitGroup
	defer running.Wait()
	defer close(waiting)
	for range workers {
		running.Go(func() {
			var scratch Scratch
			for next := range waiting {
				next.done <- s.work(&next.job, &scratch)
			}
		})
	}

	started := 0
	for finished := range count {
		for ; started < min(count, finished+len(slots)); started++ {
			next := &slots[started%len(slots)]
			if err := s.start(&next.job, started); err != nil {
				return err
			}
			waiting <- next
		}
		oldest := &slots[finished%len(slots)]
		if err := <-oldest.done; err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.finish(&oldest.job); err != nil {
			return err
		}
	}
	return nil
}
