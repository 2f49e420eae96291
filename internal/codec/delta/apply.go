package delta

import (
	"encoding/binary"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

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
		return fault.Corrupt("the delta is from %s to %s, which is not what is needed", h.Base.Digest, h.Target.Digest)
	}
	size := int(want.Size)
	streams, err := readStreams(delta[headerSize:], size)
	if err != nil {
		return err
	}
	plan := &numbers{data: streams[streamPlan]}
	l := readLayout(plan)
	segments := readSegments(plan, h)
	blocks, ok := readBlocks(plan, streams, segments, size)
	if !ok {
		return errDamaged
	}
	p := newPredictor(l, base, segments, size)

	// Workers rebuild blocks in turn, while this goroutine hashes and writes them in order.
	workers := min(runtime.GOMAXPROCS(0), 4)
	lanes, stop := make([]chan []byte, workers), make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait() // base may be unmapped once Apply returns
	defer close(stop)
	for lane := range lanes {
		lanes[lane] = make(chan []byte, 2)
		running.Go(func() {
			var buffers [4][]byte // two in the channel, one being written, one being filled
			for i := lane; i < len(blocks); i += workers {
				buffer := &buffers[i/workers%len(buffers)]
				if *buffer == nil {
					*buffer = make([]byte, min(blockSize, size)+4)
				}
				select {
				case lanes[lane] <- p.rebuild(*buffer, i*blockSize, blocks[i]):
				case <-stop:
					return
				}
			}
		})
	}
	seen := verify.NewHasher()
	for i := range blocks {
		data := <-lanes[i%workers]
		if data == nil {
			return errDamaged
		}
		if err := seen.WriteBeside(w, data); err != nil {
			return err
		}
	}
	if err := verify.Match(seen.Blob(), want); err != nil {
		return fault.Corrupt("the delta or its base is damaged: %w", err)
	}
	return nil
}

// sizeLimit returns the largest that a delta to a target of this size can be.
func sizeLimit(target int64) int64 { return 2*target + 1<<16 }

func readStreams(data []byte, size int) (streams [streamCount][]byte, err error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*MaxSize))
	if err != nil {
		return streams, err
	}
	defer decoder.Close()
	n, budget := &numbers{data: data}, int(sizeLimit(int64(size)))
	var group errgroup.Group
	for i := range streams {
		plain := n.upTo(budget)
		packed := n.take(n.upTo(plain))
		if budget, streams[i] = budget-plain, packed; len(packed) < plain && !n.bad {
			group.Go(func() (err error) {
				// The decoder's fast path needs room past the end.
				if streams[i], err = decoder.DecodeAll(packed, make([]byte, 0, plain+64)); err != nil || len(streams[i]) != plain {
					return errDamaged
				}
				return nil
			})
		}
	}
	if group.Wait() != nil || n.bad || len(n.data) > 0 {
		return streams, errDamaged
	}
	return streams, nil
}

// block is one block's share of the streams.
type block struct{ literals, patches, values []byte }

func readBlocks(plan *numbers, streams [streamCount][]byte, segments []segment, size int) ([]block, bool) {
	literals, patches, values := numbers{data: streams[streamLiterals]}, numbers{data: streams[streamPatches]}, numbers{data: streams[streamValues]}
	blocks := make([]block, (size+blockSize-1)/blockSize)
	copied := make([]int, len(blocks))
	for _, s := range segments {
		for at, end := int(s.to), int(s.to+s.length); at < end; {
			next := min(end, (at/blockSize+1)*blockSize)
			copied[at/blockSize], at = copied[at/blockSize]+next-at, next
		}
	}
	for i := range blocks {
		blocks[i] = block{literals.take(min(blockSize, size-i*blockSize) - copied[i]), patches.take(plan.upTo(2 * blockSize)), values.take(plan.upTo(2 * blockSize))}
	}
	return blocks, !plan.bad && !literals.bad && !patches.bad && !values.bad
}

// rebuild returns the target's block at start, or nil if its patches make no sense.
func (p *predictor) rebuild(buffer []byte, start int, b block) []byte {
	size := min(blockSize, p.size-start)
	clear(buffer[size:])
	p.block(buffer[:size], start, func(gap []byte, _ int) { b.literals = b.literals[copy(gap, b.literals):] })
	var recent recentValues
	values := numbers{data: b.values}
	for at, patches := 0, b.patches; len(patches) > 0; at += 4 {
		gap, width := uint64(patches[0]), 1
		if gap >= 0x80 {
			gap, width = binary.Uvarint(patches)
		}
		if width <= 0 || width >= len(patches) || gap >= blockSize || at+int(gap) >= size {
			return nil
		}
		symbol := int(patches[width])
		at, patches = at+int(gap), patches[width+1:]
		word, difference := le.Uint32(buffer[at:]), recent[symbol]
		if symbol == symbolValue {
			difference = values.signed()
			recent[slotOf(difference)] = difference
		} else if symbol < symbolRecent && symbol-symbolAnchor < len(p.anchors) {
			difference = p.offsetShift(p.anchors[symbol-symbolAnchor], word)
		}
		le.PutUint32(buffer[at:], word+uint32(difference))
	}
	return buffer[:size]
}
