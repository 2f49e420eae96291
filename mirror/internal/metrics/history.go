package metrics

import (
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
)

// Sample is the totals at one moment.
type Sample struct {
	Time   time.Time `json:"time"`
	Hits   int64     `json:"hits"`
	Misses int64     `json:"misses"`
	Served int64     `json:"served"`
	Saved  int64     `json:"saved"`
	// StoreBytes means nothing unless Measured is set.
	StoreBytes int64 `json:"storeBytes"`
	Measured   bool  `json:"measured"`
}

// plus returns s with another's counters added that many times.
func (s Sample) plus(times int64, other Sample) Sample {
	s.Hits += times * other.Hits
	s.Misses += times * other.Misses
	s.Served += times * other.Served
	s.Saved += times * other.Saved
	return s
}

const (
	// SampleInterval is how often Record should be called.
	SampleInterval = time.Minute
	// span is how far the history goes back.
	span = 24 * time.Hour
)

type history struct {
	mu      sync.Mutex
	samples []Sample
	// earlier has the counters of earlier processes, on which this one's build.
	earlier Sample
}

func (m *Metrics) now() Sample {
	s := Sample{
		Time:   m.Clock.Now(),
		Hits:   m.Hits.Load(),
		Misses: m.Misses.Load(),
		Served: m.Served.Load(),
		Saved:  m.Saved.Load(),
	}
	s.StoreBytes, s.Measured = m.StoreSize()
	return s.plus(1, m.history.earlier)
}

// lastDay returns the samples of the day that ends with now. The last older one stands at its start.
func lastDay(samples []Sample, now Sample) []Sample {
	samples = append(slices.Clone(samples), now)
	start := now.Time.Add(-span)
	for len(samples) > 1 && !samples[1].Time.After(start) {
		samples = samples[1:]
	}
	if samples[0].Time.Before(start) {
		samples[0].Time = start
	}
	return samples
}

// Record adds a sample.
func (m *Metrics) Record() {
	m.history.mu.Lock()
	defer m.history.mu.Unlock()
	m.history.samples = lastDay(m.history.samples, m.now())
}

// History returns up to a day of samples, ending with one of this moment. Their counters start at the first.
// Samples from before the store was first measured have the size that was found then.
func (m *Metrics) History() []Sample {
	m.history.mu.Lock()
	defer m.history.mu.Unlock()
	samples := lastDay(m.history.samples, m.now())
	var start Sample
	if len(samples) > 1 {
		start = samples[0]
	}
	var later Sample
	for i, s := range slices.Backward(samples) {
		if !s.Measured {
			s.StoreBytes = later.StoreBytes
			s.Measured = later.Measured
		}
		samples[i] = s.plus(-1, start)
		later = s
	}
	return samples
}

const historyFormat = 1

type historyFile struct {
	Format  int      `json:"format"`
	Store   string   `json:"store"`
	Samples []Sample `json:"samples"`
}

// SaveHistory writes the samples, and one of this moment, to a file.
func (m *Metrics) SaveHistory(path, storeID string) error {
	m.history.mu.Lock()
	samples := lastDay(m.history.samples, m.now())
	m.history.mu.Unlock()
	data, err := json.Marshal(historyFile{Format: historyFormat, Store: storeID, Samples: samples})
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(path, 0o600, data)
}

// LoadHistory goes on from what SaveHistory wrote. A file that is missing, damaged or of another store is passed over.
func (m *Metrics) LoadHistory(path, storeID string) {
	data, err := os.ReadFile(path)
	if err != nil {
		return
	}
	var file historyFile
	if json.Unmarshal(data, &file) != nil || file.Format != historyFormat || file.Store != storeID {
		return
	}
	now := m.Clock.Now()
	samples := slices.DeleteFunc(file.Samples, func(s Sample) bool { return s.Time.After(now) }) // a clock was set back
	if len(samples) == 0 {
		return
	}
	last := samples[len(samples)-1]
	if last.Measured {
		m.size.assume(last.StoreBytes)
	}
	m.history.mu.Lock()
	defer m.history.mu.Unlock()
	m.history.samples = samples
	m.history.earlier = last
}
