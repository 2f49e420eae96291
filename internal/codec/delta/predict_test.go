package delta

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// lookalike returns bytes full of what a kind of section holds, with addresses that are mostly below span.
func lookalike(kind sectionKind, span int) (data []byte) {
	random := rand.New(rand.NewPCG(uint64(kind), 0))
	for len(data) < span {
		near := uint32(random.IntN(2*span) - span)
		switch kind {
		case pointerData:
			data = le.AppendUint64(data, 1<<32+uint64(int32(near)))
		case amd64Code:
			data = append(data, byte(random.Uint32()), []byte{0xE8, 0xE9, 0x05, 0x3D}[random.IntN(4)])
			data = le.AppendUint32(data, near)
		default:
			pages := uint32(int32(near) >> 12)
			data = le.AppendUint32(data, 0x94000000|near>>2&0x03FFFFFF)
			data = le.AppendUint32(data, 0x90000007|pages&3<<29|pages>>2&0x7FFFF<<5)
			uses := []uint32{0x91000000, 0x39400000, 0xB9000000, 0xF9400000, 0xAA000000}
			data = le.AppendUint32(data, uses[random.IntN(len(uses))]|random.Uint32N(1<<22))
		}
	}
	return data[:span]
}

// Stored deltas can be applied only by the prediction that made them. A change to these digests is a new format.
func TestThePredictionNeverChanges(t *testing.T) {
	const span = 64 << 10
	segments := []segment{
		{to: 16, from: 0, length: 20_000},
		{to: 20_100, from: 30_000, length: 9_000},
		{to: 29_203, from: 19_000, length: 5_000},
		{to: 35_000, from: 40_004, length: 25_000},
	}
	for kind, want := range map[sectionKind]string{
		pointerData: "aa01778a3ae0c8a5",
		amd64Code:   "ed8ad25153e9df72",
		arm64Code:   "5f925065a123be37",
	} {
		sections := []section{{size: span, kind: kind}}
		l := layout{origin: 1 << 32, span: span, base: sections, target: sections, fixed: []move{{65_100, 8}}}
		out := make([]byte, span)
		newPredictor(l, lookalike(kind, span), segments, span).block(out, 0, func([]byte, int) {})
		tk.Equal(t, fmt.Sprint("kind ", kind), verify.Bytes(out).Digest.Hex()[:16], want)
	}
}
