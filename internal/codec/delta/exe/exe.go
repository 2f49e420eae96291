// Package exe reads the sections of an ELF, Mach-O or PE executable, and the tables that Go's linker puts in them.
package exe

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"io"
	"slices"
)

// Processor is what an executable's code runs on.
type Processor int

// The processors whose code a delta can predict.
const (
	OtherProcessor Processor = iota
	AMD64
	ARM64
)

// File is an executable as it declares itself. None of its numbers has been checked.
type File struct {
	Processor Processor
	// Origin is the address at which the file is loaded.
	Origin   uint64
	Sections []Section

	data []byte
}

// Section is a part of a file that is loaded into memory. Zeroed memory has a Size of zero.
type Section struct {
	Name                string
	Offset, Size        uint64 // in the file
	Address, MemorySize uint64
	IsCode              bool
}

// Read returns a File with no sections if data is not an executable.
func Read(data []byte) (f File) {
	defer func() {
		if recover() != nil { // the standard parsers are not hardened against every input
			f = File{}
		}
	}()
	f.data = data
	r := bytes.NewReader(data)
	if !f.readELF(r) && !f.readMachO(r) && !f.readPE(r) {
		return File{}
	}
	return f
}

// Bytes returns what a section holds, or nothing if it does not lie within the file.
func (f File) Bytes(s Section) []byte {
	size := uint64(len(f.data))
	if s.Offset > size || s.Size > size-s.Offset {
		return nil
	}
	return f.data[s.Offset : s.Offset+s.Size]
}

// Offset returns the place in the file that is loaded at an address.
func (f File) Offset(address uint64) (offset int, found bool) {
	for _, s := range f.Sections {
		if address-s.Address < uint64(len(f.Bytes(s))) {
			return int(s.Offset + address - s.Address), true
		}
	}
	return 0, false
}

// from returns the file's bytes from an address on.
func (f File) from(address uint64) []byte {
	offset, found := f.Offset(address)
	if !found {
		return nil
	}
	return f.data[offset:]
}

func processorOf[T comparable](machine, amd64, arm64 T) Processor {
	switch machine {
	case amd64:
		return AMD64
	case arm64:
		return ARM64
	}
	return OtherProcessor
}

func (f *File) readELF(r io.ReaderAt) bool {
	const pageMask = 4<<10 - 1
	parsed, err := elf.NewFile(r)
	if err != nil {
		return false
	}
	f.Processor = processorOf(parsed.Machine, elf.EM_X86_64, elf.EM_AARCH64)
	first := slices.IndexFunc(parsed.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })
	if first >= 0 {
		f.Origin = parsed.Progs[first].Vaddr &^ pageMask
	}
	for _, s := range parsed.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		section := Section{
			Name: s.Name, Offset: min(s.Offset, uint64(len(f.data))), Size: s.Size,
			Address: s.Addr, MemorySize: s.Size, IsCode: s.Flags&elf.SHF_EXECINSTR != 0,
		}
		if s.Type == elf.SHT_NOBITS {
			section.Size = 0
		}
		f.Sections = append(f.Sections, section)
	}
	return true
}

func (f *File) readMachO(r io.ReaderAt) bool {
	parsed, err := macho.NewFile(r)
	if err != nil {
		return false
	}
	text := parsed.Segment("__TEXT")
	if text == nil {
		return false
	}
	f.Processor = processorOf(parsed.Cpu, macho.CpuAmd64, macho.CpuArm64)
	f.Origin = text.Addr
	for _, s := range parsed.Sections {
		section := Section{
			Name: s.Seg + s.Name, Offset: uint64(s.Offset), Size: s.Size,
			Address: s.Addr, MemorySize: s.Size, IsCode: s.Name == "__text",
		}
		if s.Offset == 0 { // zeroed memory
			section.Size = 0
		}
		f.Sections = append(f.Sections, section)
	}
	return true
}

func (f *File) readPE(r io.ReaderAt) bool {
	parsed, err := pe.NewFile(r)
	if err != nil {
		return false
	}
	f.Processor = processorOf(parsed.Machine, pe.IMAGE_FILE_MACHINE_AMD64, pe.IMAGE_FILE_MACHINE_ARM64)
	if header, ok := parsed.OptionalHeader.(*pe.OptionalHeader64); ok {
		f.Origin = header.ImageBase
	}
	for _, s := range parsed.Sections {
		f.Sections = append(f.Sections, Section{
			Name: s.Name, Offset: uint64(s.Offset), Size: uint64(min(s.Size, s.VirtualSize)),
			Address: f.Origin + uint64(s.VirtualAddress), MemorySize: uint64(s.VirtualSize),
			IsCode: s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0,
		})
	}
	return true
}
