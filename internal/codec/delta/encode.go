package delta

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Encode returns the delta from base to target, which h describes. Beside its
// inputs it needs about as much memory as one of them.
func Encode(ctx context.Context, h Header, base, target []byte) ([]byte, error) {
	if len(base) > MaxSize || len(target) > MaxSize {
		return nil, fault.Refused("deltas are limited to files of %d MiB", MaxSize>>20)
	}
	segments := findSegments(base, target)
	var l layout // it stays empty if nothing moved, since there is then nothing to predict
	if slices.ContainsFunc(segments, func(s segment) bool { return s.offset() != 0 }) {
		l = newLayout(base, target)
	}
	var s streams
	s[streamPlan] = l.appendTo(nil)
	// Reading the layout back gives the encoder exactly the decoder's view.
	p := newPredictor(readLayout(&numbers{data: s[streamPlan]}), base, segments, len(target))
	s[streamPlan] = appendSegments(s[streamPlan], segments)

	keepLiteral := func(gap []byte, at int) {
		copy(gap, target[at:])
		s[streamLiterals] = append(s[streamLiterals], gap...)
	}
	predicted, actual := newBlockBuffer(blockSize), newBlockBuffer(blockSize)
	for start := 0; start < len(target); start += blockSize {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		size := copy(actual[:blockSize], target[start:])
		clear(actual[size:])
		clear(predicted[size:])
		p.block(predicted[:size], start, keepLiteral)
		p.appendPatches(&s, predicted, actual, size, start)
	}
	return s.appendTo(h.appendTo(nil, V1))
}
