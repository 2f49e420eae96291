package engine

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// IsTerminal reports whether a stream is one.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Streams returns Stdout and Stderr for a tool that writes to both at once: the caller may have given one writer twice.
// A file is safe as it is, and stays a file so that the tool can have it to itself.
func (o Options) Streams() (stdout, stderr io.Writer) {
	turn := &sync.Mutex{}
	guard := func(w io.Writer) io.Writer {
		if _, isFile := w.(*os.File); isFile || w == nil {
			return w
		}
		return guarded{to: w, turn: turn}
	}
	return guard(o.Stdout), guard(o.Stderr)
}

type guarded struct {
	to   io.Writer
	turn *sync.Mutex
}

func (g guarded) Write(p []byte) (int, error) {
	g.turn.Lock()
	defer g.turn.Unlock()
	return g.to.Write(p)
}
