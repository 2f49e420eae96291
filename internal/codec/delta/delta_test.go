package delta

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func roundTrip(t testing.TB, base, target []byte) []byte {
	t.Helper()
	h := Header{verify.Bytes(base), verify.Bytes(target)}
	data := tk.Must(Encode(t.Context(), h, base, target))
	var out bytes.Buffer
	tk.OK(t, Apply(&out, base, data, h.Target))
	tk.Equal(t, "the target", verify.Bytes(out.Bytes()), h.Target)
	return data
}

func TestAnyInputRoundTrips(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := tk.Data(seed, random.IntN(1<<random.IntN(21)+1))
		var target []byte
		for range random.IntN(12) {
			from := random.IntN(len(base) + 1)
			piece := bytes.Clone(base[from : from+random.IntN(len(base)-from+1)/4])
			for i := 0; i < len(piece); i += 1 + random.IntN(1<<random.IntN(12)) {
				piece[i] += byte(random.IntN(3))
			}
			target = slices.Concat(target, piece, tk.Data(seed+1, random.IntN(50)), make([]byte, random.IntN(100)))
		}
		roundTrip(t, base, target)
	}
}

func TestExecutablesOfEachFormat(t *testing.T) {
	for _, platform := range [][]string{{"GOOS=linux", "GOARCH=amd64"}, {"GOOS=darwin", "GOARCH=arm64"},
		{"GOOS=windows", "GOARCH=amd64"}} {
		base := tk.Must(os.ReadFile(tk.Build(t, "internal/codec/delta/testdata/small", "", platform...)))
		target := tk.Must(os.ReadFile(tk.Build(t, "internal/codec/delta/testdata/larger", "", platform...)))
		l := newLayout(base, target)
		if len(l.anchors) < 5 {
			t.Errorf("%s: got %d anchors, want at least the function table's 5", platform, len(l.anchors))
		}
		if !slices.ContainsFunc(l.base, func(s section) bool { return s.kind >= amd64Code }) {
			t.Errorf("%s: no code among the sections %v", platform, l.base)
		}
		// Without its magic number the same file gets no prediction.
		plain := len(roundTrip(t, append([]byte{0}, base[1:]...), target))
		if predicted := len(roundTrip(t, base, target)); predicted >= plain {
			t.Errorf("%s: %d bytes with prediction, %d without", platform, predicted, plain)
		}
	}
}

func TestAWrongBaseIsCorrupt(t *testing.T) {
	base := tk.Data(1, 10_000)
	target := tk.Edited(base, 1)
	data := roundTrip(t, base, target)
	base[5000] ^= 1
	tk.Is(t, Apply(io.Discard, base, data, verify.Bytes(target)), artifact.ErrCorrupt, "base is damaged")
}

// FuzzApply is given the streams uncompressed, so that it reaches the parsers behind zstd.
func FuzzApply(f *testing.F) {
	base := bytes.Repeat([]byte("\xE8\x10\x00\x00\x00\x48\x8D\x05\x20\x00\x00\x00\x01\x00\x00\x94"), 100)
	want := verify.Bytes(base[:1500])
	parts := []section{{size: 500, kind: amd64Code}, {offset: 500, size: 500, address: 512, kind: arm64Code},
		{offset: 1000, size: 600, address: 1024, kind: pointerData}}
	plan := layout{span: 2000, base: parts, target: parts, anchors: []move{{8, 8}}}.appendTo(nil)
	f.Add(appendNumbers(appendSegments(plan, []segment{{4, 20, 1496}}), 4, 1), []byte("abcd"), []byte{0, 0, 1, 1},
		[]byte{2})
	f.Fuzz(func(t *testing.T, plan, literals, patches, values []byte) {
		data := Header{verify.Bytes(base), want}.appendTo(nil, V1)
		for _, stream := range [][]byte{plan, literals, patches, values} {
			data = append(appendNumbers(data, len(stream), len(stream)), stream...)
		}
		for _, input := range [][]byte{data, append(data[:headerSize:headerSize], plan...)} {
			var out bytes.Buffer
			if err := Apply(&out, base, input,
				want); int64(out.Len()) > want.Size || err == nil && verify.Bytes(out.Bytes()) != want {
				t.Fatalf("wrote %d wrong bytes, error %v", out.Len(), err)
			}
		}
	})
}
