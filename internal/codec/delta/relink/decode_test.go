package relink

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// stored is pack without compression.
func stored(streams []stream) []byte {
	var out stream
	putPresent(&out, streams)
	for _, s := range streams {
		if len(s.data) > 0 {
			out.putCount(len(s.data))
			out.putCount(len(s.data))
			out.putBytes(s.data)
		}
	}
	return out.data
}

// uncompressed returns a body with its streams stored as they are, so that damage reaches the parsers behind zstd.
func uncompressed(body []byte) []byte {
	u := tk.Must(newUnpacker(body))
	out := stored(tk.Must(u.next(planStreams, maxGroupSize)))
	for !u.body.finished() {
		out = append(out, stored(tk.Must(u.next(groupStreams, maxGroupSize)))...)
	}
	return out
}

// decodeAnything fails unless a body gives exactly size bytes, or at most that many and the right error.
func decodeAnything(t *testing.T, base, body []byte, size int) {
	t.Helper()
	var out bytes.Buffer
	err := Decode(&out, base, body, size)
	if out.Len() > size || err == nil && out.Len() != size {
		t.Fatalf("wrote %d bytes of %d, error %v", out.Len(), size, err)
	}
	if err != nil {
		tk.Is(t, err, artifact.ErrCorrupt)
	}
}

func TestDamageIsAnErrorOrTheRightSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, machine := range machines {
		base, target := toyPair(machine)
		body := uncompressed(roundTrip(t, base, target))
		for range 60 {
			damaged := bytes.Clone(body)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			decodeAnything(t, base, damaged, len(target))
		}
	}
}

func TestABodyOfAnotherLengthIsDamaged(t *testing.T) {
	base := tk.Data(1, 5000)
	target := tk.Edited(base, 1)
	body := roundTrip(t, base, target)
	for size := range len(body) {
		tk.Is(t, Decode(io.Discard, base, body[:size], len(target)), artifact.ErrCorrupt)
	}
	tk.Is(t, Decode(io.Discard, base, append(body, 0), len(target)), artifact.ErrCorrupt)
}

func TestAStreamPastItsBudgetIsDamaged(t *testing.T) {
	streams := []stream{{data: make([]byte, 600)}, {data: make([]byte, 600)}}
	u := tk.Must(newUnpacker(pack(tk.Must(newCompressor(1)), streams)))
	_, err := u.next(len(streams), 1000)
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestALayoutThatNeedsTooMuchIsDamaged(t *testing.T) {
	const size = 1000
	for name, regions := range map[string][2][]region{
		"past the base":       {{{offset: 1, size: size}}, {{size: size}}},
		"short of the target": {{{size: size}}, {{size: size - 1}}},
		"the base twice":      {{{size: size}, {size: size}}, {{size: size / 2}, {size: size / 2}}},
		"all buckets":         {{{kind: kindBuckets}}, {{size: size}}},
	} {
		t.Run(name, func(t *testing.T) {
			var s stream
			l := layout{base: image{span: size, regions: regions[0]}, target: image{regions: regions[1]}}
			l.write(&s)
			_, err := readLayout(&s, size, size)
			tk.Is(t, err, artifact.ErrCorrupt)
		})
	}
}

func TestTheMapAgreesWithItsMoves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	moves := []move{{}, {0, 5}, {64, mixed}}
	for range 300 {
		moves = append(moves, move{moves[len(moves)-1].start + random.Uint32N(1<<random.IntN(24)), random.Uint32()})
	}
	plan := make([]stream, planStreams)
	newAddressMap(moves).write(plan)
	addresses := tk.Must(readAddressMap(plan, 0))
	for _, m := range moves {
		for _, address := range []uint32{m.start - 1, m.start, m.start + 1, random.Uint32()} {
			var want uint32
			for _, before := range moves {
				if before.start <= address {
					want = address + before.shift
				}
			}
			found := []reference{{address: address}}
			addresses.moveAll(found)
			tk.Equal(t, fmt.Sprint("address ", address), found[0].address, want)
		}
	}
}

// lookalike returns bytes that are often what some rule of the prediction looks for, and as often just miss it.
func lookalike(size int) (data []byte) {
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(values ...uint32) uint32 { return values[random.IntN(len(values))] }
	for len(data) < size {
		near := uint32(random.IntN(2*size) - size)
		data = le.AppendUint32(data, pick(
			near, near, near&^0xFF, near%16, near%16, 0, 0, 0, 1<<32-1, random.Uint32(), near<<24|near%256,
			near<<8|opcodeCall, opcodeCall<<24|beforeDuffCall<<8, pick(0xE9, 0x05, 0x3D)<<24|random.Uint32N(1<<24),
			branchBits|pick(0, linkBit)|near>>2&branchField, adrpBits|near&0x600000E0,
			pick(addBits, 0x39400000, 0xF9400000)|random.Uint32N(1<<22),
			random.Uint32N(64)<<24|pick(0x080800, 0x040400, 0x090900, 0x080400)|near%2,
		))
	}
	return data
}

// Stored deltas can be applied only by the prediction that made them. A change to these digests is a new format.
func TestThePredictionNeverChanges(t *testing.T) {
	const size = 256 << 10
	base := lookalike(size)
	addresses := newAddressMap([]move{{}, {100, 32}, {5000, 1<<32 - 64}, {70_000, 4096}, {200_001, 20}})
	for k, want := range map[kind]string{
		kindAMD64:     "cb54a050657bd22c",
		kindARM64:     "f6df8a1ac9064bf8",
		kindPointers:  "2392830fc447afc0",
		kindTypes:     "22cb0d81f822a1dd",
		kindTypeLinks: "a3af68f92f872bb1",
		kindUnits:     "bd19b050bdf3e348",
		kindIndex:     "67055c04b0f405c5",
		kindUnwind:    "3bc586b142240389",
	} {
		l := layout{base: image{span: size, regions: []region{{kind: k, size: size, address: 64}}}}
		for f := firstAnchored; f <= lastAnchored; f++ {
			l.base.anchors[f], l.target.anchors[f] = 1000*uint32(f), 1008*uint32(f)
		}
		p, source := &predictor{layout: &l, addresses: addresses}, l.base.source(base, 0)
		out := make([]byte, size)
		for at, length := 0, 1; at+length <= size; at, length = at+length, length+1 {
			p.copy(out[at:at+length], uint32(at)+128, source, at, new([]reference))
		}
		tk.Equal(t, fmt.Sprint("kind ", k), fmt.Sprintf("%.8x", sha256.Sum256(out)), want)
	}
}

func FuzzDecode(f *testing.F) {
	base, target := toyPair(elf.EM_X86_64)
	body := roundTrip(f, base, target)
	f.Add(body)
	f.Add(uncompressed(body))
	// The same body is then made to treat the code as each other kind.
	u := tk.Must(newUnpacker(uncompressed(body)))
	plan := tk.Must(u.next(planStreams, maxGroupSize))
	l := tk.Must(readLayout(&plan[planLayout], len(base), len(target)))
	for k := range kindCount {
		l.base.regions[1].kind = k
		plan[planLayout] = stream{}
		l.write(&plan[planLayout])
		f.Add(slices.Concat(stored(plan), u.body.data))
	}
	f.Fuzz(func(t *testing.T, body []byte) { decodeAnything(t, base, body, len(target)) })
}
