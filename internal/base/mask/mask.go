// Package mask keeps known secrets out of text that is shown.
package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
)

// Text stands in for a secret, as it does in Pulumi's own output.
const Text = "[secret]"

// minLength keeps a secret such as "1" or "true" from garbling everything else.
const minLength = 6

// Masker replaces secrets. A nil Masker has none.
type Masker struct {
	replacer *strings.Replacer
	writing  sync.Mutex // two of its writers may share a destination
}

// New returns a Masker, or nil if no secret is long enough to be told from other text.
// A secret of several lines is masked line by line, since it may be printed indented.
func New(secrets []string) *Masker {
	var forms []form
	for _, secret := range secrets {
		forms = append(forms, formsOf(secret)...)
	}
	if len(forms) == 0 {
		return nil
	}
	// The longest goes first, or the rest of it would show after one that it starts with.
	slices.SortFunc(forms, func(a, b form) int { return cmp.Compare(len(b.text), len(a.text)) })
	var pairs []string
	for _, f := range forms {
		pairs = append(pairs, f.text, f.masked)
	}
	return &Masker{replacer: strings.NewReplacer(pairs...)}
}

// CanMask reports whether a secret is long enough to be told from other text.
func CanMask(secret string) bool { return len(formsOf(secret)) > 0 }

// form is one way in which a secret may be printed, and what is shown in its place.
type form struct{ text, masked string }

func formsOf(secret string) (forms []form) {
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) < minLength {
			continue
		}
		quoted, _ := json.Marshal(line) // a string always encodes
		for _, text := range []string{line, string(quoted[1 : len(quoted)-1]), quotes.Replace(line)} {
			forms = append(forms, form{text: text, masked: Text})
		}
	}
	return append(forms, formsInPlan(secret)...)
}

// quotes escapes as Go's %q does, which unlike JSON leaves < > & alone.
var quotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// String returns s without the secrets.
func (m *Masker) String(s string) string {
	if m == nil {
		return s
	}
	return m.replacer.Replace(s)
}

// Writer masks what is written to it, a line at a time. Flush it at the end.
type Writer struct {
	masker  *Masker
	to      io.Writer
	pending []byte
}

// Writer returns a Writer in front of w.
func (m *Masker) Writer(w io.Writer) *Writer { return &Writer{masker: m, to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	end := bytes.LastIndexByte(p, '\n')
	if end < 0 {
		return len(p), nil
	}
	unfinished := p[end+1:]
	return len(p), w.send(len(w.pending) - len(unfinished))
}

// Flush writes an unfinished last line.
func (w *Writer) Flush() error { return w.send(len(w.pending)) }

func (w *Writer) send(n int) error {
	w.masker.writing.Lock()
	defer w.masker.writing.Unlock()
	_, err := io.WriteString(w.to, w.masker.String(string(w.pending[:n])))
	w.pending = w.pending[n:]
	return err
}
