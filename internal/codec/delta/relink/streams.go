package relink

import "github.com/klauspost/compress/zstd"

// The streams of a block. Like numbers are kept together, since they compress better so.
const (
	streamCopyLengths = iota
	streamMoveEnds    // the lengths of copies that end near the end of their move
	streamLiteralLengths
	streamLiterals
	streamSources // a symbol for each copy, which says how its source is sent
	streamMoveSteps
	streamJumps
	streamCorrectionGaps
	streamCorrections // a symbol for each correction
	streamNear        // differences from a recent address
	streamFar         // differences from the prediction
	streamPatchGaps
	streamPatches
	blockStreams

	// A group has those of its blocks, and one that says how they are shared out.
	streamDirectory = blockStreams
	groupStreams    = blockStreams + 1
)

const (
	// maxGroupSize bounds the streams of a group, uncompressed. Any one block fits with room to spare.
	maxGroupSize = maxExpansion * blockSize
	// maxExpansion bounds the streams of a block, for each of its bytes.
	maxExpansion = 16
	// zstdSlack is the room past the end that the decoder's fast path needs.
	zstdSlack = 64
)

func allFinished(streams []stream) bool {
	for i := range streams {
		if !streams[i].finished() {
			return false
		}
	}
	return true
}

func sizeOf(streams []stream) (size int) {
	for _, s := range streams {
		size += len(s.data)
	}
	return size
}

// putPresent writes a bit for each stream, which is set unless it is empty.
func putPresent(out *stream, streams []stream) {
	present := 0
	for i, s := range streams {
		if len(s.data) > 0 {
			present |= 1 << i
		}
	}
	out.putCount(present)
}

func newCompressor(level zstd.EncoderLevel) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(groupSize), zstd.WithLowerEncoderMem(true),
		zstd.WithAllLitEntropyCompression(true))
}

// pack compresses each stream by itself.
func pack(compressor *zstd.Encoder, streams []stream) []byte {
	var out stream
	putPresent(&out, streams)
	for _, s := range streams {
		if len(s.data) == 0 {
			continue
		}
		packed := compressor.EncodeAll(s.data, nil)
		if len(packed) >= len(s.data) {
			packed = s.data // equal lengths mark a stream that is stored as it is
		}
		out.putCount(len(s.data))
		out.putCount(len(packed))
		out.putBytes(packed)
	}
	return out.data
}

// unpacker reads what pack wrote.
type unpacker struct {
	body         stream
	decompressor *zstd.Decoder
}

func newUnpacker(body []byte) (*unpacker, error) {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	return &unpacker{body: stream{data: body}, decompressor: decompressor}, nil
}

// next returns count streams, which may hold budget bytes in all.
func (u *unpacker) next(count, budget int) ([]stream, error) {
	streams := make([]stream, count)
	present := u.body.upTo(1<<count - 1)
	for i := range streams {
		if present&(1<<i) == 0 {
			continue
		}
		size := u.body.upTo(budget)
		budget -= size
		packed := u.body.take(u.body.upTo(size))
		if u.body.bad || len(packed) == size {
			streams[i].data = packed
			continue
		}
		plain, err := u.decompressor.DecodeAll(packed, make([]byte, 0, size+zstdSlack))
		if err != nil || len(plain) != size {
			return nil, errDamaged
		}
		streams[i].data = plain
	}
	if u.body.bad {
		return nil, errDamaged
	}
	return streams, nil
}

// recipe is all that the delta says about one block.
type recipe struct {
	// offset is that of the block's first copy: what to add to a place in the region to reach its source.
	offset  uint32
	streams [blockStreams]stream
}

// group holds the recipes of some blocks in a row.
type group struct {
	streams    []stream
	lastOffset uint32
}

func (g *group) put(r *recipe) {
	directory := &g.streams[streamDirectory]
	directory.putDifference(r.offset - g.lastOffset)
	g.lastOffset = r.offset
	putPresent(directory, r.streams[:])
	for i, s := range r.streams {
		if len(s.data) > 0 {
			directory.putCount(len(s.data))
			g.streams[i].putBytes(s.data)
		}
	}
}

func (g *group) take() (recipe, error) {
	directory := &g.streams[streamDirectory]
	g.lastOffset += directory.difference()
	r := recipe{offset: g.lastOffset}
	present := directory.upTo(1<<blockStreams - 1)
	for i := range r.streams {
		if present&(1<<i) != 0 {
			r.streams[i].data = g.streams[i].take(directory.upTo(len(g.streams[i].data)))
		}
	}
	if directory.bad {
		return recipe{}, errDamaged
	}
	return r, nil
}
