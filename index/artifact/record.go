package artifact

import "time"

// Blob identifies a run of bytes.
type Blob struct {
	Digest Digest `json:"digest"`
	Size   int64  `json:"size"`
}

// Record says what a name meant when it was seen. Records are never changed or
// removed: when an origin replaces an asset, the name gains a second record.
type Record struct {
	Name Name `json:"name"`
	// Content is the artifact's identity: the executable inside a compressed
	// asset, and the original itself for any other.
	Content Blob `json:"content"`
	// Blake3 is the content's. Records that an earlier version wrote have none.
	Blake3 Blake3 `json:"blake3,omitzero"`
	// Original is the asset exactly as published.
	Original  Blob      `json:"original"`
	FirstSeen time.Time `json:"firstSeen"`
	// From is where the bytes came from: a URL, "publish", "import", or "derived from" another record.
	From string `json:"from"`
	// Private marks bytes that were fetched with a credential.
	Private bool `json:"private,omitempty"`
	// Irreplaceable marks bytes that no origin can supply again.
	Irreplaceable bool `json:"irreplaceable,omitempty"`
	// Verified marks an original that matched a digest which its origin publishes.
	Verified bool `json:"verified,omitempty"`
}
