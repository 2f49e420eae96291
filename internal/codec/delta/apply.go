package delta

import (
	"io"
	"runtime"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Apply writes the target of a delta, and fails unless that is want. The delta is
// not trusted: output stops at want.Size, and memory stays within a few times that.
func Apply(w io.Writer, base, delta []byte, want artifact.Blob) error {
	h, err := readHeader(delta)
	if err != nil {
		return err
	}
	if h.Target != want || h.Base.Size != int64(len(base)) {
		return h.notNeeded()
	}
	seen := verify.NewHasher()
	err = rebuildV1(func(block []byte) error { return seen.WriteBeside(w, block) }, h, base, delta[headerSize:])
	if err != nil {
		return err
	}
	if err := verify.Match(seen.Blob(), want); err != nil {
		return fault.Corrupt("the delta or its base is damaged: %w", err)
	}
	return nil
}

// rebuildV1 gives write the target's blocks in order. body is what follows the header.
func rebuildV1(write func(block []byte) error, h Header, base, body []byte) error {
	size := int(h.Target.Size)
	s, err := readStreams(body, size)
	if err != nil {
		return err
	}
	plan := &numbers{data: s[streamPlan]}
	l := readLayout(plan)
	segments := readSegments(plan, h)
	blocks, err := readBlocks(plan, s, segments, size)
	if err != nil {
		return err
	}
	return newPredictor(l, base, segments, size).writeBlocks(write, blocks)
}

const (
	maxWorkers = 4
	// laneLength is how many finished blocks a worker may have waiting.
	laneLength = 2
	// laneBuffers adds one that is being written, and one that is being filled.
	laneBuffers = laneLength + 2
)

// writeBlocks has workers rebuild the blocks in turn, while it writes them in order.
func (p *predictor) writeBlocks(write func(block []byte) error, blocks []block) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	lanes := make([]chan []byte, workers)
	stop := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait() // the base may be unmapped once Apply returns
	defer close(stop)
	for lane := range lanes {
		lanes[lane] = make(chan []byte, laneLength)
		running.Go(func() {
			var buffers [laneBuffers][]byte
			for i := lane; i < len(blocks); i += workers {
				turn := (i / workers) % laneBuffers
				if buffers[turn] == nil {
					buffers[turn] = newBlockBuffer(min(blockSize, p.size))
				}
				data := p.rebuild(buffers[turn], i*blockSize, blocks[i])
				select {
				case lanes[lane] <- data:
				case <-stop:
					return
				}
			}
		})
	}
	for i := range blocks {
		data := <-lanes[i%workers]
		if data == nil {
			return errDamaged
		}
		if err := write(data); err != nil {
			return err
		}
	}
	return nil
}

// rebuild returns the target's block at start, or nil if its patches make no sense.
func (p *predictor) rebuild(buffer []byte, start int, b block) []byte {
	size := min(blockSize, p.size-start)
	clear(buffer[size:])
	literals := b.literals
	p.block(buffer[:size], start, func(gap []byte, _ int) {
		n := copy(gap, literals)
		literals = literals[n:]
	})
	if !p.applyPatches(buffer, size, b) {
		return nil
	}
	return buffer[:size]
}
