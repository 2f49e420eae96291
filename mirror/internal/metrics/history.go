package metrics

import (
	"slices"
	"time"
)

// Sample is the totals at one moment.
type Sample struct {
	Time                                    time.Time
	Hits, Misses, Served, Saved, StoreBytes int64
}

// SampleInterval is how often Record should be called. A day of samples is kept.
const SampleInterval = time.Minute

func (m *Metrics) now() Sample {
	return Sample{time.Now(), m.Hits.Load(), m.Misses.Load(), m.Served.Load(), m.Saved.Load(), m.StoreBytes.Load()}
}

// Record adds a sample.
func (m *Metrics) Record() {
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	m.history = append(m.history[max(0, len(m.history)-int(24*time.Hour/SampleInterval)):], m.now())
}

// History returns the samples, ending with one of this moment.
func (m *Metrics) History() []Sample {
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	return append(slices.Clone(m.history), m.now())
}
