// Package mask keeps known secrets out of text that is shown.
package mask

import (
	"cmp"
	"encoding/json"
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
	forms    []form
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
	return maskerOf(forms)
}

func maskerOf(forms []form) *Masker {
	// The longest goes first, or the rest of it would show after one that it starts with.
	slices.SortFunc(forms, func(a, b form) int { return cmp.Compare(len(b.text), len(a.text)) })
	var pairs []string
	for _, f := range forms {
		pairs = append(pairs, f.text, f.masked)
	}
	return &Masker{forms: forms, replacer: strings.NewReplacer(pairs...)}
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
