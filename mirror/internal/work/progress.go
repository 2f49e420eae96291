package work

import (
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Progress is how a job tells of its steps. It is safe for concurrent use, and a nil one tells nobody.
type Progress struct {
	mu  sync.Mutex
	now wire.Progress
}

// Begin starts a step of total parts, or with zero of an unknown number.
func (p *Progress) Begin(step string, total int) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now = wire.Progress{Step: step, Total: int64(total)}
}

// Advance counts one part as done.
func (p *Progress) Advance() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now.Done++
}

// Now returns the current step.
func (p *Progress) Now() wire.Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}
