package wire

import "github.com/planton-mirror/planton-mirror/index/artifact"

// Decision is what an operator asks for.
type Decision struct {
	Event
	// Files are all that a lock names, in a pin on that lock.
	Files []Pinned `json:"files,omitempty"`
}

// Decided answers a decision.
type Decided struct {
	Event
	// Warning says that the decision, though recorded, may not be the one that was meant.
	Warning string `json:"warning,omitempty"`
	// Lacking are those of a lock's files that the mirror cannot serve from its store.
	Lacking []Lack `json:"lacking,omitempty"`
}

// Lack is a file that a lock names, and why the mirror cannot serve it.
type Lack struct {
	Name artifact.Name `json:"name"`
	Why  string        `json:"why"`
}

// Listing is [Records], with what a query by module adds.
type Listing struct {
	Records []artifact.Record `json:"records"`
	Next    string            `json:"next,omitempty"`
	// Versions has the version of the module that each name links. Mirrors that know no ranges leave it out.
	Versions map[artifact.Name]string `json:"versions,omitzero"`
	// Unread are the names that may link the module: their content is lost, and was never read.
	Unread []artifact.Name `json:"unread,omitempty"`
	// NearModules are what a module that nothing links may have meant.
	NearModules []string `json:"nearModules,omitempty"`
	// Parent is set if a list of changed names may lack those that the parent has approved.
	Parent ParentState `json:"parent,omitempty"`
	// States has one for each record, in a list of changed names.
	States []RecordState `json:"states,omitempty"`
}

// RecordState tells the records of one name apart.
type RecordState string

// The states.
const (
	Served RecordState = "served"
	// HeldAside bytes wait for a decision, and PassedOver ones have had it.
	HeldAside  RecordState = "held-aside"
	PassedOver RecordState = "passed-over"
)

// ParentState is why a child does not know what its parent has approved.
type ParentState string

// The reasons.
const (
	ParentFailed ParentState = "failed"
	ParentTooOld ParentState = "too-old"
)
