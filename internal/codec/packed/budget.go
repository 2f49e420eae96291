package packed

import (
	"runtime"
	"sync"
	"weak"
)

const (
	// sharedBlocks is how many blocks the streams of a process have between them: about 70 MB.
	sharedBlocks = 11
	// mostBlocks is the most for one stream. If it stalls with them all, three more streams still fit.
	mostBlocks = sharedBlocks - 3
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
	// idle blocks spare the next borrower its page faults, until the garbage collector takes them.
	idle []weak.Pointer[block]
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
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.streams--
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
	for len(b.idle) > 0 {
		last := len(b.idle) - 1
		found := b.idle[last].Value()
		b.idle = b.idle[:last]
		if found != nil {
			return found
		}
	}
	return nil
}

func (a *account) repay(used *block) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.held--
	b.lent--
	b.idle = append(b.idle, weak.Make(used))
	select {
	case a.repaid <- struct{}{}:
	default:
	}
}
