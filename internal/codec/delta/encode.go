package delta

import (
	"context"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Encode returns the delta from base to target, which h describes. Beside its
// inputs it needs about as much memory as one of them.
func Encode(ctx context.Context, h Header, base, target []byte) ([]byte, error) {
	if len(base) > MaxSize || len(target) > MaxSize {
		return nil, fault.Refused("deltas are limited to files of %d MiB", MaxSize>>20)
	}
	var streams [streamCount][]byte
	segments := findSegments(base, target)
	l := newLayout(base, target)
	if !slices.ContainsFunc(segments, func(s segment) bool { return s.from != s.to }) {
		l = layout{} // nothing moved, so there is nothing to predict
	}
	// Reading the layout back gives the encoder exactly the decoder's view.
	streams[streamPlan] = l.appendTo(nil)
	p := newPredictor(readLayout(&numbers{data: streams[streamPlan]}), base, segments, len(target))
	streams[streamPlan] = appendSegments(streams[streamPlan], segments)

	predicted, actual := make([]byte, blockSize+4), make([]byte, blockSize+4)
	for start := 0; start < len(target); start += blockSize {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		size := copy(actual[:blockSize], target[start:])
		clear(actual[size:])
		clear(predicted[size:])
		p.block(predicted[:size], start, func(gap []byte, at int) {
			copy(gap, target[at:])
			streams[streamLiterals] = append(streams[streamLiterals], gap...)
		})
		patches, values := len(streams[streamPatches]), len(streams[streamValues])
		streams[streamPatches], streams[streamValues] = p.diff(streams[streamPatches], streams[streamValues], predicted, actual, size, start)
		streams[streamPlan] = appendNumbers(streams[streamPlan], len(streams[streamPatches])-patches, len(streams[streamValues])-values)
	}

	out := h.appendTo(nil)
	level := zstd.SpeedBestCompression
	if len(streams[streamLiterals]) > 8<<20 {
		level = zstd.SpeedBetterCompression // mostly new content: the best level would take many seconds
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(4<<20), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	for _, stream := range streams {
		packed := encoder.EncodeAll(stream, nil)
		if len(packed) >= len(stream) {
			packed = stream // equal lengths mark a stream that is stored as it is
		}
		out = append(appendNumbers(out, len(stream), len(packed)), packed...)
	}
	return out, nil
}

// diff appends the patches that turn a block's prediction into the truth.
func (p *predictor) diff(patches, values, predicted, actual []byte, size, start int) (_, _ []byte) {
	var recent recentValues
	for done := 0; ; {
		at := done + commonPrefix(predicted[min(done, size):size], actual[min(done, size):size])
		if at >= size {
			return patches, values
		}
		if !p.isUnaligned(start + at) {
			at = max(at&^3, done)
		}
		word := le.Uint32(predicted[at:])
		difference := int32(le.Uint32(actual[at:]) - word)
		symbol := slotOf(difference)
		if i := slices.IndexFunc(p.anchors, func(a move) bool { return p.offsetShift(a, word) == difference }); i >= 0 {
			symbol = byte(symbolAnchor + i)
		} else if recent[symbol] != difference {
			recent[symbol], symbol, values = difference, symbolValue, appendSigned(values, difference)
		}
		patches, done = append(appendNumbers(patches, at-done), symbol), at+4
	}
}

func (p *predictor) isUnaligned(offset int) bool {
	return slices.ContainsFunc(p.target, func(s section) bool { return s.kind == amd64Code && s.offset <= offset && offset < s.offset+s.size })
}
