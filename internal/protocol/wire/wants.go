package wire

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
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
	// Name is zero for a URL that moves.
	Name artifact.Name `json:"name"`
	// URL is a download's, and Index the one that listed it.
	URL   download.Address `json:"url,omitzero"`
	Index download.Address `json:"index,omitzero"`
	// Count and Last say how often and when it was asked for. Nobody need have asked for a lost name.
	Count int       `json:"count"`
	Last  time.Time `json:"last,omitzero"`
	// Loss is empty for a name that the mirror never held.
	Loss Loss `json:"loss,omitempty"`
}

// lossMark begins the comment of a lost name. In a comment, it is passed over by programs that know no losses.
const lossMark = "lost:"

// Subject returns what is wanted: a name, or else a URL. It is empty for no want.
func (w Want) Subject() string { return cmp.Or(w.Name.String(), w.URL.String()) }

// Line returns the want as a line of a want-list. A download is its URL, and then its index if it has one.
func (w Want) Line() string {
	what := cmp.Or(strings.TrimSpace(w.URL.String()+" "+w.Index.String()), w.Name.String())
	if w.Loss != "" {
		return fmt.Sprintf("%s  # %s %s", what, lossMark, w.Loss)
	}
	return fmt.Sprintf("%s  # asked for %d times, last at %s", what, w.Count, w.Last.Format(time.RFC3339))
}

// ParseWant reads what is wanted, and the loss, in a line of a want-list. A line with only a comment has no subject.
func ParseWant(line string) (w Want, err error) {
	what, comment, _ := strings.Cut(line, "#")
	if words := strings.Fields(comment); len(words) > 1 && words[0] == lossMark {
		w.Loss = Loss(words[1])
	}
	what = strings.TrimSpace(what)
	if !strings.Contains(what, "://") {
		err = w.Name.UnmarshalText([]byte(what))
		return w, err
	}
	address, index, _ := strings.Cut(what, " ")
	w.URL, err = download.Parse(address)
	if err != nil {
		return Want{}, err
	}
	w.Name, _ = w.URL.FixedName()
	err = w.Index.UnmarshalText([]byte(strings.TrimSpace(index)))
	return w, err
}
