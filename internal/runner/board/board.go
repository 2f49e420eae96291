// Package board shows resources that run side by side: as a live view on a terminal, and as whole logs elsewhere.
package board

import (
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// Board is an [outcome.Watcher] for one run after another. From Begin to End, nothing else may write to its terminal.
type Board struct {
	options
	// idle speaks between runs.
	idle *terminal.Status

	mu          sync.Mutex
	run         *run // nil between runs
	interrupted bool
	// drawn is the live view that is showing, and spoke is when a line was last printed.
	drawn string
	spoke time.Time
	// groups counts those that have been opened, to name each.
	groups int
}

var _ outcome.Watcher = (*Board)(nil)

// run is what has happened since Begin.
type run struct {
	op        engine.Operation
	total     int
	finished  map[outcome.Status]int
	running   []*log
	downloads []download
	// stop tells the goroutine that ticks to end, and stopped says that it has.
	stop, stopped chan struct{}
}

type download struct {
	what        string
	done, total int64
}

// New returns a Board in the style that suits out and the environment.
func New(out *os.File) *Board { return newBoard(optionsFor(out, terminal.Window(out), os.Getenv)) }

func newBoard(o options) *Board { return &Board{options: o, idle: terminal.NewStatus(o.out, o.size)} }

// Begin implements [outcome.Watcher].
func (b *Board) Begin(op engine.Operation, labels []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle.Erase()
	b.run = &run{
		op:       op,
		total:    len(labels),
		finished: map[outcome.Status]int{},
		stop:     make(chan struct{}),
		stopped:  make(chan struct{}),
	}
	b.spoke = b.now()
	b.show("")
	go b.keepTime(b.run)
}

// Start implements [outcome.Watcher].
func (b *Board) Start(label string) io.Writer {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := &log{board: b, label: label, started: b.now()}
	b.run.running = append(b.run.running, l)
	if !b.live() {
		b.show(line(label + ": started"))
	}
	return l
}

// Finish implements [outcome.Watcher]. One that was skipped is only counted: the summary says why, once for all.
func (b *Board) Finish(r outcome.Resource) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.run.finished[r.Status]++
	l := &log{label: r.Label}
	i := slices.IndexFunc(b.run.running, func(l *log) bool { return l.label == r.Label })
	if i >= 0 {
		l = b.run.running[i]
		b.run.running = slices.Delete(b.run.running, i, i+1)
	}
	if i < 0 && r.Status == outcome.Skipped {
		return
	}
	b.show(b.ending(l, r))
	if b.interrupted && len(b.run.running) > 0 {
		b.show(line(b.stillRunning()))
	}
}

// End implements [outcome.Watcher]. It prints what is held of any resource that has not finished.
func (b *Board) End() {
	b.mu.Lock()
	ended := b.run
	if ended == nil {
		b.mu.Unlock()
		return
	}
	b.run = nil
	b.show(held(ended.running))
	b.mu.Unlock()
	close(ended.stop)
	<-ended.stopped
}

// Interrupted says that the tools are being stopped. The process may now be killed at any moment, so the live view
// goes, all that is held is printed, and each line that follows is printed as it comes.
func (b *Board) Interrupted() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interrupted {
		return
	}
	b.interrupted = true
	if b.run == nil {
		return
	}
	const notice = "Interrupted. Each running tool is being stopped safely, so that it saves its state."
	b.show(b.painted(yellow, line(notice)) + held(b.run.running))
}

// Notice prints a message above the live view.
func (b *Board) Notice(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.run == nil {
		b.idle.Notice(message)
		return
	}
	b.show(terminal.Inert(terminal.Printable(message)) + "\n")
}

// Progress shows how far a download is, until done reaches total. Several may be under way.
func (b *Board) Progress(what string, done, total int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.run == nil {
		b.idle.Progress(what, done, total)
		return
	}
	same := func(d download) bool { return d.what == what }
	if done >= total {
		b.run.downloads = slices.DeleteFunc(b.run.downloads, same)
		return
	}
	latest := download{what: what, done: done, total: total}
	i := slices.IndexFunc(b.run.downloads, same)
	if i < 0 {
		b.run.downloads = append(b.run.downloads, latest)
		return
	}
	b.run.downloads[i] = latest
}
