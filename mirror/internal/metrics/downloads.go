package metrics

import (
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Download is one name on its way to one client, as far as the mirror can tell clients apart.
type Download struct {
	Caller, Address string
	Name            artifact.Name
}

// waitedFor is how long after a wait the download that follows is taken for a miss.
const waitedFor = 10 * time.Minute

// Waited notes that a client has waited for an origin. Each call makes one download a miss.
func (m *Metrics) Waited(d Download) {
	m.waitsMu.Lock()
	defer m.waitsMu.Unlock()
	n, _ := m.waits.Get(d)
	m.waits.Put(d, n+1, waitedFor)
}

// TakeWait reports whether a wait was noted, and uses it up.
func (m *Metrics) TakeWait(d Download) bool {
	m.waitsMu.Lock()
	defer m.waitsMu.Unlock()
	n, _ := m.waits.Get(d)
	if n > 0 {
		m.waits.Put(d, n-1, waitedFor)
	}
	return n > 0
}
