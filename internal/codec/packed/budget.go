package packed

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// sharedBlocks is how many blocks the streams of a process have between them: about 70 MB.
	sharedBlocks = 11
	// mostBlocks is the most for one stream. If it stalls with them all, three more streams still fit.
	mostBlocks = sharedBlocks - 3
	// keepIdle is how long after a stream ends its blocks wait for the next, to spare it their page faults.
	keepIdle = 2 * time.Second
)

// shared belongs to the process, as the memory that it rations does.
var shared budget

// budget lends blocks to streams.
//
// Nothing ever waits for it. A stream always gets a first block, even beyond the limit, and
// when it is refused another it waits for one of its own. So no stream can hold up any other.
type budget struct {
	mu      sync.Mutex
	streams int
	lent    int
	idle    []*block
	sweeper *time.Timer
}

// account is one stream's part in a budget.
type account struct {
	budget *budget
	// most is how many blocks the stream can keep busy.
	most int
	held int // guarded by the budget's lock
	// repaid wakes the stream's one borrower.
	repaid chan struct{}
}

func (b *budget) open() *account {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.streams++
	// One for each core, and one that waits for the reader or the writer.
	most := min(runtime.GOMAXPROCS(0)+1, mostBlocks)
	return &account{budget: b, most: most, repaid: make(chan struct{}, 1)}
}

// close ends an account that has repaid all its blocks.
func (a *account) close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.streams--
	if b.sweeper != nil {
		b.sweeper.Stop()
	}
	b.sweeper = time.AfterFunc(keepIdle, b.freeIdle)
}

func (b *budget) freeIdle() {
	for idle := b.takeIdle(); idle != nil; idle = b.takeIdle() {
		idle.free()
	}
}

// borrow returns a block, if need be after one of this account's is repaid.
func (a *account) borrow() (*block, error) {
	for !a.reserve() {
		<-a.repaid
	}
	idle := a.budget.takeIdle()
	if idle != nil {
		return idle, nil
	}
	made, err := newBlock()
	if err != nil {
		a.repay(nil)
	}
	return made, err
}

func (a *account) reserve() bool {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	// The share is rounded up, so that no block goes unused.
	share := min(a.most, (sharedBlocks+b.streams-1)/b.streams)
	if a.held > 0 && (a.held >= share || b.lent >= sharedBlocks) {
		return false
	}
	a.held++
	b.lent++
	return true
}

// takeIdle returns the block that was repaid last, which may still be in the processor's cache, or nil.
func (b *budget) takeIdle() *block {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.idle) == 0 {
		return nil
	}
	last := len(b.idle) - 1
	found := b.idle[last]
	b.idle = slices.Delete(b.idle, last, last+1)
	return found
}

// repay returns a block, or with nil only the right to one.
func (a *account) repay(used *block) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.held--
	b.lent--
	if used != nil {
		b.idle = append(b.idle, used)
	}
	select {
	case a.repaid <- struct{}{}:
	default:
	}
}
