package relink

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var machines = []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64}

func roundTrip(t testing.TB, base, target []byte) []byte {
	t.Helper()
	var body, out bytes.Buffer
	tk.OK(t, Encode(t.Context(), &body, base, target))
	tk.OK(t, Decode(&out, base, body.Bytes(), len(target)))
	if !bytes.Equal(out.Bytes(), target) {
		t.Fatalf("rebuilt %d bytes that are not the target's %d", out.Len(), len(target))
	}
	return body.Bytes()
}

// disguised returns a program without its magic number, which then gets no prediction.
func disguised(program []byte) []byte { return append([]byte{0}, program[1:]...) }

func TestAnyInputRoundTrips(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := tk.Data(seed, random.IntN(1<<random.IntN(16)+1))
		var target []byte
		for range random.IntN(12) {
			from := random.IntN(len(base) + 1)
			piece := bytes.Clone(base[from : from+random.IntN(len(base)-from+1)])
			for i := 0; i < len(piece); i += 1 + random.IntN(1<<random.IntN(12)) {
				piece[i] += byte(random.IntN(3))
			}
			target = slices.Concat(target, piece, tk.Data(seed+1, random.IntN(50)), make([]byte, random.IntN(100)))
		}
		roundTrip(t, base, target)
	}
}

func TestTheEdgesOfBlocks(t *testing.T) {
	base := tk.Data(1, blockSize+100)
	for _, size := range []int{blockSize - 1, blockSize, blockSize + 1} {
		target := bytes.Clone(base[50:][:size])
		target[blockSize-2]++
		target[size-1]++
		if body := roundTrip(t, base, target); len(body) > 100 {
			t.Errorf("got %d bytes for two changes in %d, want at most 100", len(body), size)
		}
	}
}

func TestNewContentSpansGroups(t *testing.T) {
	tk.Slow(t, "it compresses several megabytes")
	roundTrip(t, nil, bytes.Repeat(tk.Data(1, 1000), groupSize/1000+100))
}

func TestEveryKindOfRegionIsFound(t *testing.T) {
	found := map[kind]bool{}
	for _, machine := range machines {
		base, target := toyPair(machine)
		for _, r := range newLayout(readProgram(base), readProgram(target)).target.regions {
			found[r.kind] = true
		}
	}
	for k := range kindCount {
		if !found[k] {
			t.Errorf("no region of kind %d", k)
		}
	}
}

func TestMovedFunctionsCostLittle(t *testing.T) {
	for _, machine := range machines {
		base, target := toyPair(machine)
		predicted, plain := len(roundTrip(t, base, target)), len(roundTrip(t, disguised(base), target))
		if predicted > plain/2 {
			t.Errorf("%s: %d bytes with prediction, %d without", machine, predicted, plain)
		}
	}
}

func TestProgramsForDifferentProcessors(t *testing.T) {
	base, _ := toyPair(elf.EM_X86_64)
	_, target := toyPair(elf.EM_AARCH64)
	roundTrip(t, base, target)
}

func TestDamagedProgramsRoundTrip(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		base, target := toyPair(machines[seed%2])
		for _, program := range [][]byte{base, target} {
			// The tables come after the code. The module and the sections' headers come last.
			for _, last := range []int{60_000, 1000} {
				for range random.IntN(last / 100) {
					program[len(program)-1-random.IntN(last)] = byte(random.Uint32())
				}
			}
		}
		roundTrip(t, base, target)
	}
}

func TestRealProgramsOfEachFormat(t *testing.T) {
	for _, platform := range [][]string{
		{"GOOS=linux", "GOARCH=amd64"}, {"GOOS=darwin", "GOARCH=arm64"}, {"GOOS=windows", "GOARCH=amd64"},
	} {
		base := tk.Must(os.ReadFile(tk.Build(t, "internal/codec/delta/testdata/small", "", platform...)))
		target := tk.Must(os.ReadFile(tk.Build(t, "internal/codec/delta/testdata/larger", "", platform...)))
		l := newLayout(readProgram(base), readProgram(target))
		for _, k := range []kind{kindTypes, kindTypeLinks, kindUnits, kindIndex, kindRecords, kindFuncData} {
			if l.base.first(k) < 0 {
				t.Errorf("%s: no region of kind %d", platform, k)
			}
		}
		if body := roundTrip(t, base, target); len(body) > len(target)/50 {
			t.Errorf("%s: got %d bytes for a target of %d, want at most a fiftieth", platform, len(body), len(target))
		}
	}
}

// This is what tells of a linker that has begun to fill the table in another way.
func TestTheBucketsAreTheLinkers(t *testing.T) {
	data := tk.Must(os.ReadFile(tk.Build(t, "internal/codec/delta/testdata/small", "", "GOOS=linux", "GOARCH=amd64")))
	l := newLayout(readProgram(data), readProgram(data))
	want := l.base.bytesOf(data, kindBuckets)
	if len(want) < minRegion {
		t.Fatalf("found %d bytes of buckets", len(want))
	}
	want = want[:len(want)-4*exe.BucketSize] // the last is cut short, and padding follows
	got := predictBuckets(&l, data, newAddressMap([]move{{}}), len(want))
	if !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestEncodingIsRepeatable(t *testing.T) {
	base, target := toyPair(elf.EM_X86_64)
	if !bytes.Equal(roundTrip(t, base, target), roundTrip(t, base, target)) {
		t.Error("two deltas of one pair differ")
	}
}

func TestEncodingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	base, target := toyPair(elf.EM_X86_64)
	tk.Is(t, Encode(ctx, io.Discard, base, target), context.Canceled)
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAWritersErrorIsReturned(t *testing.T) {
	base, target := toyPair(elf.EM_X86_64)
	tk.Is(t, Encode(t.Context(), fullDisk{}, base, target), errFull)
	tk.Is(t, Decode(fullDisk{}, base, roundTrip(t, base, target), len(target)), errFull)
}

// FuzzEncode changes a program's tables and headers, which the encoder parses.
func FuzzEncode(f *testing.F) {
	base, target := toyPair(elf.EM_X86_64)
	f.Add(uint16(900), []byte{0xFF, 0xFF, 0xFF, 0x7F}, false)
	f.Add(uint16(30_000), []byte{1, 2, 3, 4}, true)
	f.Fuzz(func(t *testing.T, fromEnd uint16, damage []byte, reverse bool) {
		damaged := bytes.Clone(target)
		copy(damaged[len(damaged)-int(fromEnd):], damage)
		if reverse {
			roundTrip(t, damaged, base)
		} else {
			roundTrip(t, base, damaged)
		}
	})
}
