package wire

import (
	"regexp"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// EventKind says what an Event decides.
type EventKind string

// The kinds of event, and what each one's Subject is.
const (
	Block    EventKind = "block"    // a digest, a name, OWNER/REPO/TAG, or a provider's version
	Approve  EventKind = "approve"  // a name; Value is the content digest
	Pin      EventKind = "pin"      // a digest, a name, OWNER/REPO/TAG; or a lock, whose Digests are kept
	Token    EventKind = "token"    // the token's id
	Define   EventKind = "source"   // a source's name
	Newest   EventKind = "latest"   // a source's name; Value is the tag
	Baseline EventKind = "baseline" // a source's name; Digests are kept as bases for the next bundle
	Host     EventKind = "host"     // a rule, as of allow-host, that a bundle or a parent has downloads under
)

// LockPrefix starts the subject of a pin on all that a lock names. The rest tells that lock from others.
const LockPrefix = "lock:"

// Event is one decision. Events are only ever added: of those with one kind and
// subject the latest counts, so replaying old ones undoes nothing.
type Event struct {
	// ID sorts by time and is unique.
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Subject string    `json:"subject"`
	// Lifted withdraws the decision: an unblock, an unpin, a revocation.
	Lifted bool   `json:"lifted,omitempty"`
	Actor  string `json:"actor,omitempty"`
	Reason string `json:"reason,omitempty"`

	Value   string            `json:"value,omitempty"`
	Grant   *Grant            `json:"grant,omitempty"`
	Source  *source.Source    `json:"source,omitempty"`
	Digests []artifact.Digest `json:"digests,omitempty"`
}

// Grant is what a token allows.
type Grant struct {
	Caller
	// Hash is the SHA-256 of the token, which is itself never stored.
	Hash    artifact.Digest `json:"hash,omitzero"`
	Expires time.Time       `json:"expires,omitzero"`
}

// BlockError is the refusal that a block causes.
func (e Event) BlockError() error {
	return fault.New(fault.ErrBlocked, "%s is blocked: %s", e.Subject, e.Reason)
}

var eventID = regexp.MustCompile(`^[\w][\w.-]{0,99}$`)

// Portable reports whether an event may travel in a bundle, and is well formed.
func (e Event) Portable() bool {
	if !eventID.MatchString(e.ID) {
		return false
	}
	switch e.Kind {
	case Block, Approve, Newest:
		return true
	case Define:
		return e.Source != nil && e.Source.Name == e.Subject && e.Source.Validate() == nil
	}
	return false
}

const stampLayout = "20060102T150405.000000000Z"

// ParseStamp is the inverse of Stamp.
func ParseStamp(stamp string) (time.Time, error) { return time.Parse(stampLayout, stamp) }

// Stamp formats a time so that ids and keys sort by it.
func Stamp(t time.Time) string { return t.UTC().Format(stampLayout) }

// Subjects returns the ways in which a block or a pin can name a record.
func Subjects(r artifact.Record) []string {
	return []string{r.Name.String(), r.Content.Digest.String(), r.Original.Digest.String()}
}

// ReleaseSubject returns the way in which a block or a pin names a whole release.
func ReleaseSubject(src, tag string) string { return src + "/" + tag }
