package packed

import (
	"bytes"
	"io"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func lent(b *budget) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lent
}

func idle(b *budget) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.idle)
}

// withBudget runs a test as if on many cores, with a budget and a clock of its own.
func withBudget(t *testing.T, test func(*testing.T, *budget)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	synctest.Test(t, func(t *testing.T) {
		var memory budget
		defer memory.freeIdle()
		test(t, &memory)
	})
}

func TestStalledWritersHoldUpNoOtherStream(t *testing.T) {
	stream, content := tinyBlocks(30)
	withBudget(t, func(t *testing.T, memory *budget) {
		resume := make(chan struct{})
		stalled := writerFunc(func(p []byte) (int, error) {
			<-resume
			return len(p), nil
		})
		var streams sync.WaitGroup
		// Once the budget is spent, each stream gets only its first block.
		for _, want := range []int{mostBlocks, sharedBlocks, sharedBlocks + 1} {
			streams.Go(func() {
				tk.Equal(t, "error", decodeWithin(memory, stalled, bytes.NewReader(stream), int64(len(content))), nil)
			})
			synctest.Wait()
			tk.Equal(t, "blocks lent", lent(memory), want)
		}

		var got bytes.Buffer
		tk.OK(t, decodeWithin(memory, &got, bytes.NewReader(stream), int64(len(content))))
		tk.Equal(t, "content", got.String(), string(content))
		close(resume)
		streams.Wait()
		tk.Equal(t, "blocks lent at the end", lent(memory), 0)
	})
}

func TestAStalledReaderHoldsOneBlock(t *testing.T) {
	stream, content := tinyBlocks(30)
	withBudget(t, func(t *testing.T, memory *budget) {
		r, feed := io.Pipe()
		done := make(chan error)
		go func() { done <- decodeWithin(memory, io.Discard, r, int64(len(content))) }()
		tk.Must(feed.Write(stream[:len(stream)-1]))
		synctest.Wait()
		tk.Equal(t, "blocks lent", lent(memory), 1)
		feed.CloseWithError(io.ErrNoProgress)
		tk.Is(t, <-done, io.ErrNoProgress)
	})
}

func TestStreamsComeToShareTheBudget(t *testing.T) {
	stream, content := tinyBlocks(100)
	withBudget(t, func(t *testing.T, memory *budget) {
		slow := writerFunc(func(p []byte) (int, error) {
			time.Sleep(time.Second)
			return len(p), nil
		})
		var streams sync.WaitGroup
		for range 4 {
			streams.Go(func() {
				tk.Equal(t, "error", decodeWithin(memory, slow, bytes.NewReader(stream), int64(len(content))), nil)
			})
			synctest.Wait()
		}
		time.Sleep(20 * time.Second)
		synctest.Wait()
		tk.Equal(t, "blocks lent", lent(memory), sharedBlocks)
		streams.Wait()
	})
}

func TestBlocksAreReusedAndThenFreed(t *testing.T) {
	stream, content := tinyBlocks(1)
	withBudget(t, func(t *testing.T, memory *budget) {
		for range 3 {
			tk.OK(t, decodeWithin(memory, io.Discard, bytes.NewReader(stream), int64(len(content))))
		}
		tk.Equal(t, "idle blocks", idle(memory), 1)
		time.Sleep(keepIdle)
		synctest.Wait()
		tk.Equal(t, "idle blocks later", idle(memory), 0)
	})
}
