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

// samplesKept spans a day, with a sample at each end.
const samplesKept = int(24*time.Hour/SampleInterval) + 1

func (m *Metrics) now() Sample {
	return Sample{
		Time:       time.Now(),
		Hits:       m.Hits.Load(),
		Misses:     m.Misses.Load(),
		Served:     m.Served.Load(),
		Saved:      m.Saved.Load(),
		StoreBytes: m.StoreBytes.Load(),
	}
}

// Record adds a sample.
func (m *Metrics) Record() {
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	m.history = append(m.history, m.now())
	if len(m.history) > samplesKept {
		m.history = m.history[1:]
	}
}

// History returns the samples, ending with one of this moment.
func (m *Metrics) History() []Sample {
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	return append(slices.Clone(m.history), m.now())
}
