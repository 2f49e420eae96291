package packed

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// The stand-ins for programs have their headers, and then their code from here.
const codeAt = 0x1000

// fields writes values as a program's headers have them.
func fields(values ...any) (out []byte) {
	for _, value := range values {
		out = tk.Must(binary.Append(out, binary.LittleEndian, value))
	}
	return out
}

func padded(headers []byte) []byte { return append(headers, make([]byte, codeAt-len(headers))...) }

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	tk.Must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

// amd64Code calls and loads from a few places, between other instructions.
func amd64Code(size int) (code []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	opcodes := []string{"\xE8", "\x48\x8D\x05", "\x48\x8B\x0D", "\x83\x3D"}
	for len(code) < size {
		code = append(code, "\x48\x89\x44\x24\x08\x31\xC0\x90"[:random.IntN(9)]...)
		code = append(code, opcodes[random.IntN(len(opcodes))]...)
		code = binary.LittleEndian.AppendUint32(code, uint32(random.IntN(8)*0x1230-len(code)-4))
	}
	return code[:size]
}

func arm64Code(size int) (code []byte) {
	random := rand.New(rand.NewPCG(2, 2))
	for len(code) < size {
		distance := uint32(random.IntN(8)*0x1230 - len(code))
		page := uint32(random.IntN(8)*0x123 - len(code)>>12)
		bl := 0x94000000 | distance>>2&0x03FFFFFF
		adrp := 0x90000000 | page&3<<29 | page>>2&0x7FFFF<<5
		code = append(code, fields(bl, adrp, uint32(0xD503201F))...)
	}
	return code[:size]
}

// funcTable is Go's table for some functions.
func funcTable(count int) []byte {
	random := rand.New(rand.NewPCG(3, 3))
	var index, records []byte
	var entry, name, pcTop, dataTop uint32
	recordsAt := count*indexRowSize + 8
	for i := range uint32(count) {
		index = append(index, fields(entry, uint32(recordsAt+len(records)))...)
		pcTables, data := make([]uint32, random.IntN(5)), []uint32{dataTop, 1<<32 - 1, 8}[:random.IntN(4)]
		for j := range pcTables {
			pcTables[j] = pcTop + 9 + uint32(j)
		}
		records = append(records, fields(entry, name, uint32(16), uint32(0), uint32(1), pcTop, pcTop+4,
			uint32(len(pcTables)), i/50, 10+i%50*7, uint32(len(data))<<24, pcTables, data)...)
		records = append(records, make([]byte, -len(records)&7)...)
		entry += 32 << random.IntN(2)
		name += 20
		pcTop += 16
		dataTop += 12
	}
	header := fields([]byte(funcTableMagic+"\x01\x08"), uint64(count), [2]uint64{},
		slices.Repeat([]uint64{funcTableHeader}, 5))
	return slices.Concat(header, index, fields(entry, uint32(0)), records)
}

func relocations(count int) (table []byte) {
	for i := range count {
		table = append(table, fields(elf.Rela64{Off: uint64(0x500000 + 8*i), Info: 8, Addend: int64(48 * i)})...)
	}
	return table
}

func elfProgram(machine elf.Machine, code []byte, funcs int) []byte {
	const withAddends = uint32(elf.SHT_RELA) //nolint:misspell // ELF's own name
	moves := relocations(200)
	file := elf.Header64{Machine: uint16(machine), Shoff: 64, Shnum: 2}
	copy(file.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	headers := fields(file,
		elf.Section64{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_EXECINSTR), Off: codeAt,
			Size: uint64(len(code))},
		elf.Section64{Type: withAddends, Off: uint64(codeAt + len(code)), Size: uint64(len(moves))})
	return slices.Concat(padded(headers), code, moves, funcTable(funcs), []byte("the end"))
}

func machOProgram(code []byte) []byte {
	headers := fields(macho.FileHeader{Magic: macho.Magic64, Cpu: macho.CpuArm64, Ncmd: 2}, uint32(0),
		macho.SymtabCmd{Cmd: macho.LoadCmdSymtab, Len: 24},
		macho.Segment64{Cmd: macho.LoadCmdSegment64, Len: 72 + 80, Nsect: 1},
		macho.Section64{Offset: codeAt, Size: uint64(len(code)), Flags: 0x80000400})
	return slices.Concat(padded(headers), code, funcTable(600))
}

func peProgram(code []byte) []byte {
	headers := fields([0x3C]byte{'M', 'Z'}, uint32(0x40), []byte("PE\x00\x00"),
		pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1, SizeOfOptionalHeader: 240},
		[240]byte{},
		pe.SectionHeader32{PointerToRawData: codeAt, SizeOfRawData: uint32(len(code)),
			Characteristics: pe.IMAGE_SCN_CNT_CODE})
	return slices.Concat(padded(headers), code, funcTable(600))
}

// programs has a small one of each sort.
func programs() map[string][]byte {
	return map[string][]byte{
		"elf-amd64":   elfProgram(elf.EM_X86_64, amd64Code(20_003), 600),
		"elf-arm64":   elfProgram(elf.EM_AARCH64, arm64Code(20_000), 600),
		"macho-arm64": machOProgram(arm64Code(8000)),
		"pe-amd64":    peProgram(amd64Code(8000)),
	}
}
