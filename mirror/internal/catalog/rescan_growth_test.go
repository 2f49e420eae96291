package catalog

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// A transaction may write every page of the index, so what counts is the sum of its sizes after each.
func TestARebuildWritesTheIndexOnlyAFewTimesOver(t *testing.T) {
	for _, names := range []int{16_000, 64_000, 256_000} {
		written := 0
		for indexed := 0; indexed < names; {
			indexed = min(names, indexed+rescanBatch(indexed))
			written += indexed
		}
		tk.Equal(t, "at most three times", written <= 3*names, true)
	}
	tk.Equal(t, "the batch of a very large store", rescanBatch(10_000_000), maxRescanBatch)
}
