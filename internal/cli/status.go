package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/units"
)

// eraseLine takes a terminal's cursor to the start of its line, and clears that.
const eraseLine = "\r\x1b[K"

// Status writes notices to standard error, and on a terminal one line of progress below them.
type Status struct {
	mu       sync.Mutex
	terminal bool
	drawn    time.Time // zero when no progress line is showing
}

// NewStatus returns a Status for standard error.
func NewStatus() *Status {
	return &Status{terminal: IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"}
}

// Notice prints a line.
func (s *Status) Notice(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	fmt.Fprintln(os.Stderr, Printable(message))
}

func (s *Status) erase() {
	if !s.drawn.IsZero() {
		fmt.Fprint(os.Stderr, eraseLine)
		s.drawn = time.Time{}
	}
}

// Progress shows how far a transfer is. The line goes away when done reaches total.
func (s *Status) Progress(what string, done, total int64) {
	const width, interval = 20, 100 * time.Millisecond
	s.mu.Lock()
	defer s.mu.Unlock()
	if done >= total {
		s.erase()
		return
	}
	if !s.terminal || time.Since(s.drawn) <= interval {
		return
	}
	bar := strings.Repeat("=", int(done*width/total))
	fmt.Fprintf(os.Stderr, eraseLine+"%.36s [%-*s] %s of %s", what, width, bar, units.Bytes(done), units.Bytes(total))
	s.drawn = time.Now()
}
