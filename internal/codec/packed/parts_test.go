package packed

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func filtersOf(data []byte) (kinds []filter.Kind) {
	for _, p := range divide(data) {
		if p.filter != filter.None {
			kinds = append(kinds, p.filter)
		}
	}
	return kinds
}

func TestEachSortOfProgramGetsItsFilters(t *testing.T) {
	want := map[string][]filter.Kind{
		"elf-amd64":   {filter.AMD64, filter.Relocations, filter.FuncIndex, filter.Funcs},
		"elf-arm64":   {filter.ARM64, filter.Relocations, filter.FuncIndex, filter.Funcs},
		"macho-arm64": {filter.ARM64, filter.FuncIndex, filter.Funcs},
		"pe-amd64":    {filter.AMD64, filter.FuncIndex, filter.Funcs},
	}
	for name, program := range programs() {
		got := filtersOf(program)
		if !slices.Equal(got, want[name]) {
			t.Errorf("%s: got filters %d, want %d", name, got, want[name])
		}
	}
}

func TestAnArchiveOfProgramsGetsNoFilter(t *testing.T) {
	archive := slices.Concat(make([]byte, 512), programs()["elf-amd64"])
	tk.Equal(t, "filters", len(filtersOf(archive)), 0)
}

// This fails when a new Go changes its function table, which would otherwise cost bytes in silence.
func TestTheFilterFitsThisToolchainsFunctionTable(t *testing.T) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		tk.Skip(t, "only amd64 and arm64 programs are filtered")
	}
	data := tk.Must(os.ReadFile(tk.Must(os.Executable())))
	parts := divide(data)
	i := slices.IndexFunc(parts, func(p part) bool { return p.filter == filter.Funcs })
	if i < 0 {
		t.Fatalf("no function records among the filters %v", filtersOf(data))
	}
	records := data[parts[i].start:parts[i].end]
	plain := len(plainZstd(records))
	filter.Funcs.Apply(records, 0)
	filtered := len(plainZstd(records))
	if filtered > plain*9/10 {
		t.Errorf("the records take %d bytes with the filter, and %d without", filtered, plain)
	}
}

func TestACutKeepsFunctionRecordsWhole(t *testing.T) {
	parts := funcTableParts(funcTable(600))
	rest := parts[1]
	starts := map[int64]bool{}
	for i := range rest.records.count() {
		starts[rest.records.place(i)] = true
	}
	for rest.size() > 0 {
		_, rest = rest.cut(1001)
		if !starts[int64(rest.start)] {
			t.Fatalf("the cut at %d is inside a record", rest.start)
		}
	}
}

func checkCover(t *testing.T, data []byte) {
	t.Helper()
	covered := 0
	for _, rest := range divide(data) {
		for rest.size() > 0 {
			var first part
			first, rest = rest.cut(1000)
			if first.start != covered || first.size() <= 0 || first.size() > 1000 {
				t.Fatalf("after %d bytes comes a part from %d to %d", covered, first.start, first.end)
			}
			covered = first.end
		}
	}
	tk.Equal(t, "bytes covered", covered, len(data))
}

func TestPartsCoverADamagedProgram(t *testing.T) {
	for _, program := range programs() {
		random := rand.New(rand.NewPCG(4, 4))
		table := funcTableParts(program)[0].start - funcTableHeader
		for range 60 {
			damaged := slices.Clone(program)
			for range 30 {
				damaged[random.IntN(400)] = byte(random.Uint32())
			}
			checkCover(t, damaged)

			damaged = slices.Clone(program)
			for range 10 {
				damaged[table+random.IntN(1000)] = byte(random.Uint32())
			}
			checkCover(t, damaged)
			checkCover(t, program[:random.IntN(400)])
			checkCover(t, program[:random.IntN(len(program))])
		}
	}
}

func FuzzDivide(f *testing.F) {
	f.Add(elfProgram(elf.EM_X86_64, amd64Code(smallestPart), 80))
	f.Add(machOProgram(nil)[:400])
	f.Add(peProgram(nil)[:400])
	f.Fuzz(checkCover)
}
