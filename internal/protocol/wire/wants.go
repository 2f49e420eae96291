package wire

import (
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// AskForRepair says how a mirror that cannot fetch gets lost bytes back.
const AskForRepair = "run 'planton-mirror wants -o FILE' inside and 'planton-mirror export --wants FILE' outside, " +
	"and import that bundle"

// Loss says why a mirror cannot give a name that it has a record of.
type Loss string

// The losses.
const (
	Damaged         Loss = "damaged"          // its objects are, or the base of its delta is damaged or missing
	DamagedOriginal Loss = "damaged-original" // its published bytes are, so a bundle should carry those
	Missing         Loss = "missing"          // its objects are gone, and gc did not remove them
	Collected       Loss = "collected"        // gc removed it, and it has been asked for since
)

// Want is a name that a mirror lacks and cannot fetch.
type Want struct {
	Name artifact.Name `json:"name"`
	// Count and Last say how often and when it was asked for. Nobody need have asked for a lost name.
	Count int       `json:"count"`
	Last  time.Time `json:"last,omitzero"`
	// Loss is empty for a name that the mirror never held.
	Loss Loss `json:"loss,omitempty"`
}

// lossMark begins the comment of a lost name. In a comment, it is passed over by programs that know no losses.
const lossMark = "lost:"

// Line returns the want as a line of a want-list.
func (w Want) Line() string {
	if w.Loss != "" {
		return fmt.Sprintf("%s  # %s %s", w.Name, lossMark, w.Loss)
	}
	return fmt.Sprintf("%s  # asked for %d times, last at %s", w.Name, w.Count, w.Last.Format(time.RFC3339))
}

// ParseWant reads the name and the loss in a line of a want-list. A line with only a comment has a zero name.
func ParseWant(line string) (w Want, err error) {
	name, comment, _ := strings.Cut(line, "#")
	if words := strings.Fields(comment); len(words) > 1 && words[0] == lossMark {
		w.Loss = Loss(words[1])
	}
	err = w.Name.UnmarshalText([]byte(strings.TrimSpace(name)))
	return w, err
}
