// Package interrupts is the one owner of the signals that stop a program.
// Nothing else subscribes to them.
package interrupts

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// Interrupt is one request to stop.
type Interrupt struct {
	// Signal is nil if it was the context that ended.
	Signal os.Signal
}

// listener hands each signal to those who watch for it.
type listener struct {
	mu       sync.Mutex
	watchers map[chan os.Signal]bool
	// hangups takes SIGHUP in place of the watchers, unless it is nil.
	hangups chan struct{}
}

type listenerKey struct{}

// Listen returns a context that ends at the first signal. Until stop is called, no such signal ends the program.
func Listen(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	l, unsubscribe := subscribe(cancel)
	return context.WithValue(ctx, listenerKey{}, l), func() {
		unsubscribe()
		cancel()
	}
}

// backlog is how many signals may wait to be heard. A person at a keyboard sends two or three.
const backlog = 4

// subscribe calls afterEach once the watchers have a signal, and before another can be added.
func subscribe(afterEach func()) (l *listener, unsubscribe func()) {
	l = &listener{watchers: map[chan os.Signal]bool{}}
	signals := make(chan os.Signal, backlog)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		for s := range signals {
			l.tell(s, afterEach)
		}
	}()
	return l, sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
	})
}

func (l *listener) tell(s os.Signal, after func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s == syscall.SIGHUP && l.hangups != nil {
		select {
		case l.hangups <- struct{}{}:
		default: // the one that waits speaks for both
		}
		return
	}
	for watcher := range l.watchers {
		select {
		case watcher <- s:
		default: // it has more than enough to act on
		}
	}
	after()
}

func (l *listener) add() (signals chan os.Signal, remove func()) {
	signals = make(chan os.Signal, backlog)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers[signals] = true
	return signals, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.watchers, signals)
	}
}

// foreignGrace is how long the end of a context waits for the signal that may have caused it. It is
// for a program that uses planton as a library and subscribes itself, so that the two come in either order.
const foreignGrace = 100 * time.Millisecond

// Watch reports each request to stop exactly once, until stop is called: every
// signal from now on, and the end of ctx unless a signal has been reported.
func Watch(ctx context.Context) (interrupts <-chan Interrupt, stop func()) {
	unsubscribe, grace := func() {}, time.Duration(0)
	l, listening := ctx.Value(listenerKey{}).(*listener)
	if !listening {
		l, unsubscribe = subscribe(func() {})
		grace = foreignGrace
	}
	signals, remove := l.add()
	out, stopped := make(chan Interrupt), make(chan struct{})
	go relay(ctx.Done(), grace, signals, out, stopped)
	return out, sync.OnceFunc(func() {
		close(stopped)
		remove()
		unsubscribe()
	})
}

func relay(ended <-chan struct{}, grace time.Duration, signals chan os.Signal, out chan Interrupt, stop chan struct{}) {
	var unexplained <-chan time.Time
	for {
		var next Interrupt
		select {
		case <-stop:
			return
		case <-ended:
			ended, unexplained = nil, time.After(grace)
			continue
		case <-unexplained:
			if len(signals) > 0 {
				continue
			}
		case next.Signal = <-signals:
			ended, unexplained = nil, nil // the signal speaks for both
		}
		select {
		case out <- next:
		case <-stop:
			return
		}
	}
}

// Hangups makes SIGHUP no request to stop from now on, and reports it instead. Several that wait are reported as one.
// ctx must come from [Listen]: with any other, nothing is ever reported.
func Hangups(ctx context.Context) <-chan struct{} {
	l, listening := ctx.Value(listenerKey{}).(*listener)
	if !listening {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hangups = make(chan struct{}, 1)
	return l.hangups
}

// OutliveReaders keeps the program running, from now on, if whatever reads its output has gone. Its writes then fail.
// Ctrl-C ends a tee at once, while there are still tools to be stopped safely.
func OutliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
