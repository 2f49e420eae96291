package mask

import (
	"bytes"
	"io"
	"slices"
)

// Writer masks what is written to it, and the values that it shows a secret to replace. Flush it at the end.
// It passes on whole lines, and a resource's values all at once, since a later line may tell that one is secret.
type Writer struct {
	masker *Masker
	// knowing is masker, with the former secrets that have been seen.
	knowing *Masker
	to      io.Writer
	pending []byte
	// held is how much of pending is whole lines of a diff.
	held int
}

// Writer returns a Writer in front of w.
func (m *Masker) Writer(w io.Writer) *Writer { return &Writer{masker: m, knowing: m, to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	ready, end := 0, w.held
	for line := range bytes.Lines(w.pending[w.held:]) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		end += len(line)
		if !isInDiff(string(line)) {
			ready = end
		}
	}
	w.held = end - ready
	if ready == 0 {
		return len(p), nil
	}
	return len(p), w.send(ready)
}

// Flush writes what has been held back.
func (w *Writer) Flush() error {
	w.held = 0
	return w.send(len(w.pending))
}

func (w *Writer) send(n int) error {
	lines := string(w.pending[:n])
	w.pending = w.pending[n:]
	if former := w.masker.formerIn(lines); len(former) > 0 {
		w.knowing = maskerOf(slices.Concat(w.knowing.forms, former))
	}
	w.masker.writing.Lock()
	defer w.masker.writing.Unlock()
	_, err := io.WriteString(w.to, w.knowing.String(lines))
	return err
}
