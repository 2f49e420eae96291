package filter

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"
)

// tricky draws from bytes that make opcodes overlap, operands carry, and records short.
func tricky(random *rand.Rand, size int) []byte {
	alphabets := []string{
		"\xE8",
		"\xE8\x8D\x05\xFF\x00",
		"\x94\x90\xF0\x97\xFF",
		"\x00\x00\x00\x00\x00\x00\x00\x03\xFF",
	}
	alphabet := alphabets[random.IntN(len(alphabets))]
	data := make([]byte, size)
	for i := range data {
		data[i] = alphabet[random.IntN(len(alphabet))]
		if random.IntN(30) == 0 {
			data[i] = byte(random.Uint32())
		}
	}
	return data
}

func checkUndone(t *testing.T, data []byte, offset int64) {
	for kind := range kinds {
		got := slices.Clone(data)
		kind.Apply(got, offset)
		kind.Undo(got, offset)
		if !bytes.Equal(got, data) {
			t.Fatalf("filter %d changed %d bytes at %d for good", kind, len(data), offset)
		}
	}
}

func TestEveryFilterIsUndoneOnAnyInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size := range 300 {
		checkUndone(t, tricky(random, size), random.Int64N(1<<33))
		checkUndone(t, tricky(random, stretch-100+size), random.Int64N(1<<33))
	}
}

func FuzzUndo(f *testing.F) {
	f.Add(make([]byte, 200), int64(0))
	f.Add(bytes.Repeat([]byte("\xE8\x8D\x05\x94"), 50), int64(1<<32-9))
	f.Fuzz(checkUndone)
}

// A stream is often made on one sort of processor and read on another.
func TestTheFastSearchAgreesWithThePlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	inputs := [][]byte{bytes.Repeat([]byte{0xE8}, stretch+1)}
	for range 200 {
		inputs = append(inputs, tricky(random, group*(1+random.IntN(stretch/group))+1))
	}
	for first := range 256 {
		var pairs []byte
		for second := range 256 {
			pairs = append(pairs, byte(first), byte(second))
		}
		inputs = append(inputs, append(pairs, 0x05))
	}
	for _, code := range inputs {
		var fast, plain opcodes
		got, want := fast[:findOpcodes(&fast, code)], plain[:findOpcodesPlainly(&plain, code)]
		if !slices.Equal(got, want) {
			t.Fatalf("in %x: got %v, want %v", code, got, want)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		kind      Kind
		from, to  string
		zerosPast int
	}{
		"call":           {AMD64, "e810000000", "e815300000", group},
		"lea":            {AMD64, "488d05ffffffff", "488d0506300000", group},
		"inside operand": {AMD64, "e80000e800", "e80530e800", group},
		"near the end":   {AMD64, "e810000000", "e810000000", group - 1},
		"bl":             {ARM64, "ffffff97", "ff0b0094", 0},
		"adrp":           {ARM64, "050000b0", "25000090", 0},
	} {
		got, err := hex.DecodeString(c.from)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, make([]byte, c.zerosPast)...)
		c.kind.Apply(got, 0x3000)
		if start := hex.EncodeToString(got)[:len(c.to)]; start != c.to {
			t.Errorf("%s: got %s, want %s", name, start, c.to)
		}
	}
}
