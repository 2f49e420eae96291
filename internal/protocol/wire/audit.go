package wire

import (
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Entry is one line of the audit log.
type Entry struct {
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Action string    `json:"action"`
	// Address is where the request came from.
	Address string          `json:"address,omitempty"`
	Subject string          `json:"subject,omitempty"`
	Digest  artifact.Digest `json:"digest,omitzero"`
	Detail  string          `json:"detail,omitempty"`
	// Count is how often the same thing happened in one batch.
	Count int `json:"count,omitempty"`
}

// IsAbout reports whether the entry has a subject, or one below it, as a name is below its release and its source.
func (e Entry) IsAbout(subject string) bool {
	rest, ok := strings.CutPrefix(e.Subject, subject)
	return ok && (rest == "" || rest[0] == '/')
}
