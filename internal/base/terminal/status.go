package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/planton-mirror/planton-mirror/internal/base/units"
)

// eraseLine takes a terminal's cursor to the start of its line, and clears that.
const eraseLine = "\r\x1b[K"

// Size returns the columns and rows of a window as it is now.
type Size func() (width, height int)

// Window returns the size of f, or nil unless it is a terminal whose cursor can be moved.
func Window(f *os.File) Size {
	if !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || !obeysEscapes(f) {
		return nil
	}
	return func() (width, height int) {
		width, height, err := term.GetSize(int(f.Fd()))
		if err != nil || width <= 0 || height <= 0 {
			return 80, 24 // a serial line, or a container's terminal at its start, has no size
		}
		return width, height
	}
}

// Status writes notices, and on a terminal one line of progress below them.
type Status struct {
	out  io.Writer
	size Size

	mu    sync.Mutex
	drawn time.Time // zero when no progress line is showing
}

// NewStatus returns a Status that writes to out. With no size it shows no progress.
func NewStatus(out io.Writer, size Size) *Status { return &Status{out: out, size: size} }

// Notice prints a line.
func (s *Status) Notice(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	fmt.Fprintln(s.out, Inert(Printable(message)))
}

// Erase takes away the line of progress.
func (s *Status) Erase() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
}

func (s *Status) erase() {
	if !s.drawn.IsZero() {
		fmt.Fprint(s.out, eraseLine)
		s.drawn = time.Time{}
	}
}

// Progress shows how far a transfer is. The line goes away when done reaches total.
func (s *Status) Progress(what string, done, total int64) {
	const interval = 100 * time.Millisecond
	s.mu.Lock()
	defer s.mu.Unlock()
	if done >= total {
		s.erase()
		return
	}
	if s.size == nil || time.Since(s.drawn) <= interval {
		return
	}
	width, _ := s.size()
	fmt.Fprint(s.out, eraseLine+Cut(ProgressLine(what, done, total), width-1))
	s.drawn = time.Now()
}

// Doing shows a line in the place of progress. It reports false, and shows nothing, if there is no terminal.
func (s *Status) Doing(line string) bool {
	if s.size == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	width, _ := s.size()
	fmt.Fprint(s.out, eraseLine+Cut(Inert(Line(line)), width-1))
	s.drawn = time.Now()
	return true
}

// ProgressLine draws a transfer that has not ended.
func ProgressLine(what string, done, total int64) string {
	const nameWidth, barWidth = 36, 20
	bar := strings.Repeat("=", int(max(done, 0)*barWidth/max(total, 1)))
	name := Cut(Inert(Line(what)), nameWidth)
	return fmt.Sprintf("%s [%-*s] %s of %s", name, barWidth, bar, units.Bytes(done), units.Bytes(total))
}
