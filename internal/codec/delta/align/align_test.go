package align

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func bytewise(data []byte, hints ...Hint) Target {
	return Target{Data: data, Widths: bytes.Repeat([]byte{1}, len(data)), Hints: hints, LiteralCost: 4 * Bit}
}

func match(base []byte, target Target) []Copy {
	return new(Matcher).Match(NewIndex(base, make([]uint32, IndexWords(len(base)))), target)
}

func expect(t *testing.T, got []Copy, want ...Copy) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got the copies %v, want %v", got, want)
	}
}

func TestAFewChangedBytesDoNotEndACopy(t *testing.T) {
	base := tk.Data(1, 5000)
	target := bytes.Clone(base[1001:4001])
	target[700]++
	target[2000]++
	expect(t, match(base, bytewise(target)), Copy{To: 0, From: 1001, Length: 3000})
}

func TestWhatIsInsertedIsLiteral(t *testing.T) {
	base := tk.Data(1, 2000)
	target := slices.Concat(base[:1001], []byte("something new"), base[1001:])
	expect(t, match(base, bytewise(target)), Copy{0, 0, 1001}, Copy{1014, 1001, 999})
}

func TestAHintChoosesAmongEquals(t *testing.T) {
	part := tk.Data(1, 1000)
	expect(t, match(bytes.Repeat(part, 3), bytewise(part, Hint{Offset: 1000})), Copy{0, 1000, 1000})
}

func TestNothingIsCopiedFromAnEmptyBase(t *testing.T) {
	expect(t, match(nil, bytewise(tk.Data(1, 1000), Hint{})))
}

func TestCopiesAreInOrderAndSplitNoField(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := tk.Data(seed, 1+random.IntN(3000))
		var target Target
		for range random.IntN(20) {
			from := random.IntN(len(base))
			target.Hints = append(target.Hints, Hint{len(target.Data), random.IntN(8000) - 4000})
			target.Data = append(target.Data, base[from:from+random.IntN(len(base)-from+1)]...)
		}
		target = bytewise(target.Data, target.Hints...)
		for at := 0; at+8 <= len(target.Data); at += 8 + random.IntN(20) {
			copy(target.Widths[at:], []byte{8, 0, 0, 0, 0, 0, 0, 0})
		}
		isBoundary := func(at int) bool { return at == len(target.Data) || target.Widths[at] != 0 }

		done := 0
		for _, c := range match(base, target) {
			if c.To < done || c.Length <= 0 || c.From < 0 || c.From+c.Length > len(base) {
				t.Fatalf("seed %d: the copy %v follows %d, from a base of %d", seed, c, done, len(base))
			}
			if !isBoundary(c.To) || !isBoundary(c.End()) {
				t.Fatalf("seed %d: the copy %v splits a field", seed, c)
			}
			done = c.End()
		}
	}
}
