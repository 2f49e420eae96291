package memo

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestOnceFindsEachAnswerOnce(t *testing.T) {
	var once Once[int, int]
	var calls atomic.Int32
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			got, err := once.Get(i%2, func() (int, error) {
				calls.Add(1)
				return i % 2, io.EOF
			})
			if got != i%2 || !errors.Is(err, io.EOF) {
				t.Errorf("the answer for %d: got %d and %v", i%2, got, err)
			}
		})
	}
	group.Wait()
	tk.Equal(t, "the calls", calls.Load(), 2)
}
