package packed

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"io"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
)

// section is what a program's headers claim about a range of its file.
type section struct {
	offset, size uint64
	filter       filter.Kind
}

// sectionParts finds a program's code and relocations. Any other file has none.
func sectionParts(data []byte) (parts []part) {
	defer func() {
		if recover() != nil { // the standard parsers are not hardened against every input
			parts = nil
		}
	}()
	size := uint64(len(data))
	for _, read := range []func(io.ReaderAt) []section{elfSections, machOSections, peSections} {
		for _, s := range read(&rationedReader{r: bytes.NewReader(data), left: headerRation}) {
			if s.filter != filter.None && s.offset <= size && s.size <= size-s.offset {
				parts = append(parts, part{start: int(s.offset), end: int(s.offset + s.size), filter: s.filter})
			}
		}
	}
	return parts
}

// headerRation is how much a parser may read. Each keeps what it reads, whole tables of symbols included.
const headerRation = 64 << 20

type rationedReader struct {
	r    io.ReaderAt
	left int64
}

func (r *rationedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return r.r.ReadAt(p, offset)
}

func codeFilter(isAMD64, isARM64 bool) filter.Kind {
	switch {
	case isAMD64:
		return filter.AMD64
	case isARM64:
		return filter.ARM64
	default:
		return filter.None
	}
}

func elfSections(r io.ReaderAt) (found []section) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil
	}
	code := codeFilter(f.Machine == elf.EM_X86_64, f.Machine == elf.EM_AARCH64)
	for _, s := range f.Sections {
		switch {
		case s.Type == elf.SHT_PROGBITS && s.Flags&elf.SHF_EXECINSTR != 0:
			found = append(found, section{offset: s.Offset, size: s.FileSize, filter: code})
		case s.Type == elf.SHT_RELA && f.Class == elf.ELFCLASS64:
			found = append(found, section{offset: s.Offset, size: s.FileSize, filter: filter.Relocations})
		}
	}
	return found
}

func machOSections(r io.ReaderAt) (found []section) {
	const onlyInstructions = 0x80000000
	f, err := macho.NewFile(r)
	if err != nil {
		return nil
	}
	code := codeFilter(f.Cpu == macho.CpuAmd64, f.Cpu == macho.CpuArm64)
	for _, s := range f.Sections {
		if s.Flags&onlyInstructions != 0 {
			found = append(found, section{offset: uint64(s.Offset), size: s.Size, filter: code})
		}
	}
	return found
}

func peSections(r io.ReaderAt) (found []section) {
	f, err := pe.NewFile(r)
	if err != nil {
		return nil
	}
	code := codeFilter(f.Machine == pe.IMAGE_FILE_MACHINE_AMD64, f.Machine == pe.IMAGE_FILE_MACHINE_ARM64)
	for _, s := range f.Sections {
		if s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0 {
			found = append(found, section{offset: uint64(s.Offset), size: uint64(s.Size), filter: code})
		}
	}
	return found
}
