package tofu

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
)

// valueless passes on what a destroy prints, without the values of attributes and outputs.
type valueless struct {
	to      io.Writer
	pending []byte
	// isInOutputs is set by the heading of the outputs that are left, which come last.
	isInOutputs bool
}

var (
	// blockLine matches the lines of a resource's block, and all but the first of an output's value.
	blockLine = regexp.MustCompile(`^(?:    |}|.{3} (?:resource|data) ")`)
	// outputLine matches the first line of an output's change.
	outputLine = regexp.MustCompile(`^(  [-+~] \S+) += `)
	// progressID matches the attribute by which a line of progress names a resource, and any time that follows.
	progressID = regexp.MustCompile(`(?s)(\.\.\.|complete|after \w+) \[\w+=.*?(?:, (\w+ elapsed))?\]?\s*$`)
)

// prompt is the one line that the tool leaves unfinished.
const prompt = "  Enter a value: "

func (v *valueless) Write(p []byte) (int, error) {
	v.pending = append(v.pending, p...)
	end := bytes.LastIndexByte(v.pending, '\n') + 1
	unfinished := mask.Uncoloured(string(v.pending[end:]))
	if unfinished == prompt || unfinished == "" { // the tool's last word is the end of a colour
		end = len(v.pending)
	}
	var shown strings.Builder
	for line := range strings.Lines(string(v.pending[:end])) {
		plain := mask.Uncoloured(line)
		v.isInOutputs = v.isInOutputs || plain == "Outputs:\n"
		if !v.isInOutputs || plain == "" {
			shown.WriteString(withoutValues(line))
		}
	}
	v.pending = v.pending[end:]
	_, err := io.WriteString(v.to, shown.String())
	return len(p), err
}

func withoutValues(line string) string {
	plain := mask.Uncoloured(line)
	if blockLine.MatchString(plain) {
		return ""
	}
	if match := outputLine.FindStringSubmatch(plain); match != nil {
		return match[1] + "\n"
	}
	if progressID.MatchString(plain) {
		return strings.TrimSpace(progressID.ReplaceAllString(plain, "$1 $2")) + "\n"
	}
	return line
}
