package packed

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
)

// section is what a program's headers claim about a range of its file.
type section struct {
	offset, size uint64
	filter       filter.Kind
}

// sectionParts finds the code and relocations of a 64-bit program. Any other file has none.
//
// It reads the headers itself. The standard parsers also load names and
// symbols, without a bound on memory, and are not hardened against damage.
func sectionParts(data []byte) (parts []part) {
	size := uint64(len(data))
	for _, s := range slices.Concat(elfSections(data), machOSections(data), peSections(data)) {
		if s.filter != filter.None && s.offset <= size && s.size <= size-s.offset {
			parts = append(parts, part{start: int(s.offset), end: int(s.offset + s.size), filter: s.filter})
		}
	}
	return parts
}

// cursor reads one header after another.
type cursor []byte

func cursorAt(data []byte, offset uint64) cursor { return data[min(offset, uint64(len(data))):] }

// read reports whether there was a whole header left.
func read[T any](c *cursor, header *T) bool {
	n, err := binary.Decode(*c, binary.LittleEndian, header)
	*c = (*c)[n:]
	return err == nil
}

func codeFilter[T comparable](processor, amd64, arm64 T) filter.Kind {
	switch processor {
	case amd64:
		return filter.AMD64
	case arm64:
		return filter.ARM64
	default:
		return filter.None
	}
}

func elfSections(data []byte) (found []section) {
	const littleEndian64 = elf.ELFMAG + "\x02\x01"
	c := cursor(data)
	var file elf.Header64
	if !bytes.HasPrefix(data, []byte(littleEndian64)) || !read(&c, &file) {
		return nil
	}
	code := codeFilter(elf.Machine(file.Machine), elf.EM_X86_64, elf.EM_AARCH64)
	c = cursorAt(data, file.Shoff)
	for range file.Shnum {
		var s elf.Section64
		if !read(&c, &s) {
			break
		}
		sort := elf.SectionType(s.Type)
		switch {
		case sort == elf.SHT_PROGBITS && elf.SectionFlag(s.Flags)&elf.SHF_EXECINSTR != 0:
			found = append(found, section{offset: s.Off, size: s.Size, filter: code})
		case sort == elf.SHT_RELA: //nolint:misspell // ELF's own name
			found = append(found, section{offset: s.Off, size: s.Size, filter: filter.Relocations})
		}
	}
	return found
}

func machOSections(data []byte) (found []section) {
	const (
		headerSize64     = 32
		onlyInstructions = 0x80000000
		// most is more commands, and more sections, than any program has.
		most = 255
	)
	c := cursor(data)
	var file macho.FileHeader
	if !read(&c, &file) || file.Magic != macho.Magic64 {
		return nil
	}
	code := codeFilter(file.Cpu, macho.CpuAmd64, macho.CpuArm64)
	next := uint64(headerSize64)
	for range min(file.Ncmd, most) {
		// Every command starts as a segment does, with its sort and its length.
		c = cursorAt(data, next)
		var segment macho.Segment64
		if !read(&c, &segment) {
			break
		}
		next += uint64(segment.Len)
		if segment.Cmd != macho.LoadCmdSegment64 {
			continue
		}
		for range min(segment.Nsect, most) {
			var s macho.Section64
			if read(&c, &s) && s.Flags&onlyInstructions != 0 {
				found = append(found, section{offset: uint64(s.Offset), size: s.Size, filter: code})
			}
		}
	}
	return found
}

func peSections(data []byte) (found []section) {
	const pointerAt, signature = 0x3C, "PE\x00\x00"
	c := cursorAt(data, pointerAt)
	var start uint32
	if !bytes.HasPrefix(data, []byte("MZ")) || !read(&c, &start) {
		return nil
	}
	c, signed := bytes.CutPrefix(cursorAt(data, uint64(start)), []byte(signature))
	var file pe.FileHeader
	if !signed || !read(&c, &file) {
		return nil
	}
	code := codeFilter(file.Machine, pe.IMAGE_FILE_MACHINE_AMD64, pe.IMAGE_FILE_MACHINE_ARM64)
	c = cursorAt(c, uint64(file.SizeOfOptionalHeader))
	for range file.NumberOfSections {
		var s pe.SectionHeader32
		if read(&c, &s) && s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0 {
			size := uint64(s.SizeOfRawData)
			found = append(found, section{offset: uint64(s.PointerToRawData), size: size, filter: code})
		}
	}
	return found
}
