package relink

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sort"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	toyOrigin = 0x400000
	// toyCommon is how many functions every toy has, so that any may refer to them.
	toyCommon = 40
)

// toy links a small ELF file with all of Go's tables, and needs no compiler. A function's number fixes its parts.
type toy struct {
	machine   elf.Machine
	functions []int
	// edited are the functions that refer to others than usual, and are further down their file.
	edited map[int]bool

	out      []byte
	symbols  map[string]uint32
	parts    map[toyPart]uint32
	sections []elf.Section64
	names    []byte // of the sections
}

type toyPart struct {
	name     string
	function int
}

// toyPair returns a program and its next version, in which functions came, went, moved and changed.
func toyPair(machine elf.Machine) (base, target []byte) {
	var before, after []int
	for n := range 150 {
		before = append(before, n)
		if n < toyCommon || n%25 != 0 {
			after = append(after, n)
		}
		if n%30 == 7 {
			after = append(after, 1000+n)
		}
	}
	after[60], after[100] = after[100], after[60]
	next := toy{machine: machine, functions: after, edited: map[int]bool{3: true, 81: true, 82: true}}
	return (&toy{machine: machine, functions: before}).link(), next.link()
}

// link makes two passes. The first only learns the addresses.
func (t *toy) link() []byte {
	t.symbols, t.parts = map[string]uint32{}, map[toyPart]uint32{}
	for range 2 {
		t.out, t.sections, t.names = make([]byte, 1024), []elf.Section64{{}}, []byte{0}
		t.section(".text", elf.SHF_EXECINSTR, func() { t.each("code", 32, t.code) })
		t.section(".rodata", 0, t.types)
		t.section(".gopclntab", 0, t.functionTable)
		t.section(".typelink", 0, func() { t.each("link", 4, func(n int) { t.offset("types", "type", n) }) })
		t.section(".pdata", 0, func() { t.each("unwind", 4, func(n int) { t.words(t.at("code", n)) }) })
		t.section(".data", 0, t.variables)
		t.headers()
	}
	return t.out
}

func (t *toy) here() uint32 { return uint32(len(t.out)) }

func (t *toy) align(size int) { t.out = append(t.out, make([]byte, -len(t.out)&(size-1))...) }

func (t *toy) label(name string) {
	t.align(pointerSize)
	t.symbols[name] = t.here()
}

func (t *toy) at(part string, n int) uint32 { return t.parts[toyPart{part, n}] }

func (t *toy) words(values ...uint32) {
	for _, value := range values {
		t.out = le.AppendUint32(t.out, value)
	}
}

func (t *toy) pointer(address uint32) { t.words(toyOrigin+address, 0) }

func (t *toy) offset(anchor, part string, n int) { t.words(t.at(part, n) - t.symbols[anchor]) }

// each writes one part of every function, between the symbols PART and "end PART".
func (t *toy) each(part string, alignment int, write func(n int)) {
	t.label(part)
	for _, n := range t.functions {
		t.align(alignment)
		t.parts[toyPart{part, n}] = t.here()
		write(n)
	}
	t.symbols["end "+part] = t.here()
}

func (t *toy) section(name string, flags elf.SectionFlag, write func()) {
	t.align(32)
	start := uint64(t.here())
	write()
	t.sections = append(t.sections, elf.Section64{
		Name: uint32(len(t.names)), Type: uint32(elf.SHT_PROGBITS), Flags: uint64(flags | elf.SHF_ALLOC),
		Addr: toyOrigin + start, Off: start, Size: uint64(t.here()) - start,
	})
	t.names = append(t.names, name+"\x00"...)
}

func (t *toy) code(n int) {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	for i := range 8 {
		other := random.IntN(toyCommon)
		if t.edited[n] && i%2 == 0 {
			other = i / 4
		}
		t.words(0x8B000000 | random.Uint32N(64)<<16)
		if t.machine == elf.EM_AARCH64 {
			t.words(branchBits|linkBit, adrpBits, []uint32{addBits, 0xF9400000}[i%2])
			storeBranch(t.out[len(t.out)-12:], t.here()-12, t.at("code", other))
			storePage(t.out[len(t.out)-8:], t.here()-8, t.at("type", other))
			continue
		}
		t.out = append(t.out, opcodeCall)
		t.words(t.at("code", other) - t.here() - wordSize)
		t.out = append(t.out, 0x48, 0x8D, modRMRelative)
		t.words(t.at("type", other) - t.here() - wordSize)
	}
	t.out = append(t.out, bytes.Repeat([]byte{0xCC}, 300+random.IntN(700))...)
}

func (t *toy) types() {
	t.label("types")
	t.each("label", 1, func(n int) { t.out = fmt.Appendf(t.out, "*main.T%d", n) })
	t.each("type", pointerSize, func(n int) {
		goKind := []uint32{goPointer, goInterface, goStruct, goMap}[n%4]
		t.words(16, 0, 8, 0, hashOf(uint32(n)), goKind<<24|0x080800|flagUncommon)
		t.pointer(t.at("code", n%toyCommon))
		t.pointer(t.at("label", 1))
		t.offset("types", "label", n)
		t.words(0)
		for i := range extraSize[goKind] / pointerSize {
			t.words(uint32(i/2), 0) // an interface has one method
		}
		t.offset("types", "label", 2)
		t.words(uint32(one(goKind != goInterface)), uncommonSize, 0)
		t.offset("types", "label", n)
		t.offset("types", "type", n%toyCommon)
		if goKind != goInterface {
			t.offset("code", "code", n)
			t.words(1<<32 - 1)
		}
	})
}

func (t *toy) functionTable() {
	t.label("header")
	t.words(0xFFFFFFF1, 0x08010000)
	t.each("name", 1, func(n int) { t.out = fmt.Appendf(t.out, "example.com/main.F%d\x00", n) })
	t.each("unit", 4, func(n int) { t.offset("file", "file", n) })
	t.each("file", 1, func(n int) { t.out = fmt.Appendf(t.out, "example.com/%d.go\x00", n) })
	t.each("values", 1, func(n int) { t.out = append(t.out, tk.Data(uint64(n), 8+n%8)...) })
	t.each("index", 4, func(n int) {
		t.offset("code", "code", n)
		t.offset("index", "record", n)
	})
	t.words(t.symbols["end code"]-t.symbols["code"], 0)
	t.each("record", pointerSize, t.record)
	t.each("data", pointerSize, func(n int) {
		t.words(1, 0, 8, 8, 8) // one stack object
		t.offset("types", "label", n)
		t.words(0) // one inlined call
		t.offset("name", "name", n%toyCommon)
		t.words(4, uint32(n))
		t.offset("code", "code", n%toyCommon) // what it wraps
	})
	t.buckets()
}

func (t *toy) record(n int) {
	const none = 1<<32 - 1
	t.offset("code", "code", n)
	t.offset("name", "name", n)
	t.words(uint32(n%3*8), 0)
	t.offset("values", "values", n%toyCommon)
	t.offset("values", "values", 1)
	t.offset("values", "values", n)
	t.words(uint32(n%3), (t.at("unit", n)-t.symbols["unit"])/wordSize, uint32(n+5*one(t.edited[n])), 8<<24)
	for range n % 3 {
		t.offset("values", "values", n)
	}
	data := t.at("data", n) - t.symbols["data"]
	t.words(none, none, data, data+24, none, none, none, data+40)
}

func (t *toy) buckets() {
	functionAt := func(address uint32) uint32 {
		isLater := func(i int) bool { return t.at("code", t.functions[i]) > address }
		return uint32(sort.Search(len(t.functions), isLater) - 1)
	}
	t.label("buckets")
	for start := t.symbols["code"]; start < t.symbols["end code"]; start += exe.BucketSpan {
		t.words(functionAt(start))
		for part := range uint32(bucketParts) {
			t.out = append(t.out, byte(functionAt(start+part*partSpan)-functionAt(start)))
		}
	}
}

func (t *toy) variables() {
	t.each("variable", pointerSize, func(n int) { t.pointer(t.at("type", n)) })
	slice := func(start string, size uint32) {
		t.pointer(t.symbols[start])
		t.words(size, 0, size, 0)
	}
	count := uint32(len(t.functions))
	t.pointer(t.symbols["header"])
	for _, table := range []string{"name", "unit", "file", "values"} {
		slice(table, t.symbols["end "+table]-t.symbols[table])
	}
	slice("index", t.symbols["end record"]-t.symbols["index"])
	slice("index", count+1)
	for _, name := range []string{"buckets", "code", "end code", "code"} {
		t.pointer(t.symbols[name])
	}
	t.out = append(t.out, make([]byte, 14*pointerSize)...)
	for _, name := range []string{"types", "end type", "types", "data"} {
		t.pointer(t.symbols[name])
	}
	slice("code", 1)
	slice("link", count)
	t.words(0, 0)
}

func (t *toy) headers() {
	names := elf.Section64{Type: uint32(elf.SHT_STRTAB), Off: uint64(t.here()), Size: uint64(len(t.names))}
	t.out = append(t.out, t.names...)
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(t.machine), Version: 1,
		Phoff: 64, Phentsize: 56, Phnum: 1,
		Shoff: uint64(t.here()), Shentsize: 64, Shnum: uint16(len(t.sections) + 1), Shstrndx: uint16(len(t.sections)),
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	t.out = tk.Must(binary.Append(t.out, le, append(t.sections, names)))
	size := tk.Must(binary.Encode(t.out, le, header))
	tk.Must(binary.Encode(t.out[size:], le, elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: toyOrigin}))
}
