package uplink

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Lanes bounds the large downloads that are decoded at once, and with that the memory that they take.
type Lanes struct{ free *semaphore.Weighted }

const (
	laneCount = 4
	// smallFile is the size below which decoding takes too little memory to count.
	smallFile = 1 << 20
	// laneSize is the size of file up to which decoding, or applying a delta, takes some 25 MB.
	laneSize = 400 << 20
)

func newLanes() Lanes { return Lanes{free: semaphore.NewWeighted(laneCount)} }

// Enter waits until a file of this size may be decoded.
func (l Lanes) Enter(ctx context.Context, size int64) (leave func(), err error) {
	if size < smallFile {
		return func() {}, nil
	}
	lanes := min(1+size/laneSize, laneCount)
	if err := l.free.Acquire(ctx, lanes); err != nil {
		return nil, err
	}
	return func() { l.free.Release(lanes) }, nil
}
