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
}
