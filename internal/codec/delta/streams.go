package delta

import (
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// The streams that follow the header.
const (
	streamPlan     = iota // the layout, the segments, and each block's share of the last two streams
	streamLiterals        // the bytes between segments
	streamPatches         // for each patch, the gap since the last one and a symbol
	streamValues          // the differences that no symbol stands for
	streamCount
)

// streams are a delta's contents, uncompressed.
type streams [streamCount][]byte

const (
	zstdWindow = 4 << 20
	// manyLiterals means mostly new content, for which zstd's best level would take many seconds.
	manyLiterals = 8 << 20
	// zstdSlack is the room past the end that the decoder's fast path needs.
	zstdSlack = 64
	// fixedOverhead allows for what a delta holds however small its target is.
	fixedOverhead = 64 << 10
)

// sizeLimit returns the largest that a delta to a target of this size can be.
func sizeLimit(target int64) int64 { return 2*target + fixedOverhead }

func (s streams) appendTo(out []byte) ([]byte, error) {
	level := zstd.SpeedBestCompression
	if len(s[streamLiterals]) > manyLiterals {
		level = zstd.SpeedBetterCompression
	}
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(zstdWindow), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	for _, plain := range s {
		packed := encoder.EncodeAll(plain, nil)
		if len(packed) >= len(plain) {
			packed = plain // equal lengths mark a stream that is stored as it is
		}
		out = appendNumbers(out, len(plain), len(packed))
		out = append(out, packed...)
	}
	return out, nil
}

// readStreams decompresses what follows the header of a delta to a target of this size.
func readStreams(data []byte, size int) (streams, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*MaxSize))
	if err != nil {
		return streams{}, err
	}
	defer decoder.Close()
	n := &numbers{data: data}
	budget := int(sizeLimit(int64(size)))
	var s streams
	var group errgroup.Group
	for i := range s {
		plainSize := n.upTo(budget)
		budget -= plainSize
		packed := n.take(n.upTo(plainSize))
		if n.bad || len(packed) == plainSize {
			s[i] = packed
			continue
		}
		group.Go(func() error {
			plain, err := decoder.DecodeAll(packed, make([]byte, 0, plainSize+zstdSlack))
			if err != nil || len(plain) != plainSize {
				return errDamaged
			}
			s[i] = plain
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return streams{}, err
	}
	if n.bad || len(n.data) > 0 {
		return streams{}, errDamaged
	}
	return s, nil
}

// block is one block's share of the streams.
type block struct{ literals, patches, values []byte }

// maxBlockShare bounds a block's patches, and its values.
const maxBlockShare = 2 * blockSize

// readBlocks divides the streams among the blocks, by the rest of the plan.
func readBlocks(plan *numbers, s streams, segments []segment, size int) ([]block, error) {
	literals := numbers{data: s[streamLiterals]}
	patches := numbers{data: s[streamPatches]}
	values := numbers{data: s[streamValues]}
	blocks := make([]block, (size+blockSize-1)/blockSize)
	copied := copiedPerBlock(segments, len(blocks))
	for i := range blocks {
		length := min(blockSize, size-i*blockSize)
		blocks[i].literals = literals.take(length - copied[i])
		blocks[i].patches = patches.take(plan.upTo(maxBlockShare))
		blocks[i].values = values.take(plan.upTo(maxBlockShare))
	}
	if plan.bad || literals.bad || patches.bad || values.bad {
		return nil, errDamaged
	}
	return blocks, nil
}

// copiedPerBlock counts the bytes of each block that come from the base.
func copiedPerBlock(segments []segment, blocks int) []int {
	copied := make([]int, blocks)
	for _, s := range segments {
		for at, end := int(s.to), int(s.end()); at < end; {
			i := at / blockSize
			next := min(end, (i+1)*blockSize)
			copied[i] += next - at
			at = next
		}
	}
	return copied
}
