package mask

import (
	"regexp"
	"strconv"
	"strings"
)

// A secret that is being replaced is not known, and is still in use. A tool's diff shows it beside the new one.

const (
	colourCode = `\x1b\[[0-9;]*m`
	quotedText = `"(?:[^"\\]|\\.)*"`
	gap        = `(?:` + colourCode + `| )*`
)

var (
	colour = regexp.MustCompile(colourCode)
	// change matches tofu's "old" -> "new", and Pulumi's "old" => "new" or "old" => [secret].
	change = regexp.MustCompile(`(` + quotedText + `)(` + gap + `[-=]>` + gap + `(?:` + quotedText + `|\[secret\]))`)
	// lastText matches the value of a list's element, or of a key.
	lastText = regexp.MustCompile(`(` + quotedText + `),?$`)
)

// Uncoloured returns a tool's output without its colours.
func Uncoloured(s string) string { return colour.ReplaceAllString(s, "") }

// isInDiff reports whether a line is indented as a resource's values are, in either tool.
func isInDiff(line string) bool { return strings.HasPrefix(Uncoloured(line), "      ") }

// formerIn returns the forms of the values that some lines replace with a secret.
func (m *Masker) formerIn(lines string) (forms []form) {
	for _, match := range change.FindAllStringSubmatch(lines, -1) {
		old, rest := match[1], m.String(match[2])
		if old == `""` || !strings.Contains(rest, Text) {
			continue
		}
		// The first form covers one that is too short to be masked elsewhere.
		forms = append(forms, form{text: match[0], masked: strconv.Quote(Text) + rest})
		forms = append(forms, formsOfQuoted(old)...)
	}
	return append(forms, m.removedIn(lines)...)
}

// removedIn covers a list or a text of several lines, whose diff has the lines that go and then those that come.
func (m *Masker) removedIn(lines string) (forms []form) {
	var removed []form
	for line := range strings.Lines(Uncoloured(lines)) {
		sign, content, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !isInDiff(line) || sign != "-" && sign != "+":
			removed = nil
		case sign == "-":
			removed = append(removed, formsOfRemoved(content)...)
		case strings.Contains(m.String(line), Text):
			forms = append(forms, removed...)
			removed = nil
		}
	}
	return forms
}

func formsOfRemoved(content string) []form {
	if strings.HasSuffix(content, " -> null") {
		return nil // it is an attribute of its own, which only stands beside the secret
	}
	if match := lastText.FindStringSubmatch(content); match != nil {
		return formsOfQuoted(match[1])
	}
	return formsOf(content)
}

func formsOfQuoted(quoted string) []form {
	text, _ := strconv.Unquote(quoted) // then it is masked only as it was printed
	return append(formsOf(quoted[1:len(quoted)-1]), formsOf(text)...)
}
