package wire

// HeaderCount lets a download of several requests count once, whichever replicas they reach.
// In an answer it is [CountMiss] if the request had to wait for an origin.
// In a request for bytes it says how those count.
const HeaderCount = "Planton-Count"

// The values of [HeaderCount].
const (
	// CountHit says that the client has not waited so far.
	CountHit  = "hit"
	CountMiss = "miss"
	// CountNone marks the rest of a download that has been counted.
	CountNone = "none"
	// CountUpkeep marks each request of an export or of a child's sync. Those do not show what a fleet uses.
	CountUpkeep = "upkeep"
)
