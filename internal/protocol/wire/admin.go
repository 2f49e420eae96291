package wire

import "github.com/planton-mirror/planton-mirror/index/artifact"

// Decided answers a decision.
type Decided struct {
	Event
	// Warning says that the decision, though recorded, may not be the one that was meant.
	Warning string `json:"warning,omitempty"`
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
}

// ParentState is why a child does not know what its parent has approved.
type ParentState string

// The reasons.
const (
	ParentFailed ParentState = "failed"
	ParentTooOld ParentState = "too-old"
)
