package board

import (
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

const (
	frameInterval = 100 * time.Millisecond
	// longestSilence is well below the time after which a CI system takes a job for hung.
	longestSilence = time.Minute
	// lineWait is how long the end of a line is waited for, after an interrupt.
	lineWait = time.Second
)

// keepTime ticks until the run ends.
func (b *Board) keepTime(r *run) {
	defer close(r.stopped)
	ticks := b.ticks(frameInterval)
	for {
		select {
		case <-r.stop:
			return
		case <-ticks:
			b.tick()
		}
	}
}

// tick does what is due because time has passed.
func (b *Board) tick() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.run == nil {
		return
	}
	if b.live() {
		b.show("")
		return
	}
	for _, l := range b.run.running {
		if b.interrupted && b.now().Sub(l.written) >= lineWait {
			b.show(l.labelled(len(l.held)))
		}
	}
	if b.now().Sub(b.spoke) >= longestSilence {
		b.show(line(b.stillRunning()))
	}
}

// stillRunning names the first few of what the run is waiting for.
func (b *Board) stillRunning() string {
	const most = 5
	var names []string
	for _, l := range b.run.running {
		names = append(names, fmt.Sprintf("%s (%s)", l.label, outcome.Elapsed(b.now().Sub(l.started))))
	}
	for _, d := range b.run.downloads {
		names = append(names, fmt.Sprintf("the download of %s (%d%%)", d.what, d.done*100/max(d.total, 1)))
	}
	if len(names) == 0 {
		return "Still running: " + b.run.counts()
	}
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return "Still running: " + list + "; " + b.run.counts()
}
