package delta

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"io"
	"slices"
)

// image is what the encoder learns from one executable.
type image struct {
	fileSize uint64
	origin   uint64
	span     int
	sections []section
	tables   []int // addresses of the parts of Go's function table
}

// sectionHeader is a section as its file declares it. Nothing in it has been checked.
type sectionHeader struct {
	name                string
	offset, size        uint64 // in the file
	address, memorySize uint64
	isCode              bool
}

// readImage returns nothing for a file that is not an executable.
func readImage(data []byte) (im image) {
	defer func() {
		if recover() != nil { // the standard parsers are not hardened against every input
			im = image{}
		}
	}()
	im.fileSize = uint64(len(data))
	r := bytes.NewReader(data)
	if !im.readELF(r) && !im.readMachO(r) && !im.readPE(r) {
		return image{}
	}
	im.findFunctionTable(data)
	return im
}

var (
	elfCode   = map[elf.Machine]sectionKind{elf.EM_X86_64: amd64Code, elf.EM_AARCH64: arm64Code}
	machOCode = map[macho.Cpu]sectionKind{macho.CpuAmd64: amd64Code, macho.CpuArm64: arm64Code}
	peCode    = map[uint16]sectionKind{pe.IMAGE_FILE_MACHINE_AMD64: amd64Code, pe.IMAGE_FILE_MACHINE_ARM64: arm64Code}
)

func (im *image) readELF(r io.ReaderAt) bool {
	const pageMask = 4<<10 - 1
	f, err := elf.NewFile(r)
	if err != nil {
		return false
	}
	if i := slices.IndexFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD }); i >= 0 {
		im.origin = f.Progs[i].Vaddr &^ pageMask
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		h := sectionHeader{
			name: s.Name, offset: min(s.Offset, im.fileSize), size: s.Size,
			address: s.Addr, memorySize: s.Size, isCode: s.Flags&elf.SHF_EXECINSTR != 0,
		}
		if s.Type == elf.SHT_NOBITS {
			h.size = 0
		}
		im.add(h, elfCode[f.Machine])
	}
	return true
}

func (im *image) readMachO(r io.ReaderAt) bool {
	f, err := macho.NewFile(r)
	if err != nil {
		return false
	}
	text := f.Segment("__TEXT")
	if text == nil {
		return false
	}
	im.origin = text.Addr
	for _, s := range f.Sections {
		h := sectionHeader{
			name: s.Seg + s.Name, offset: uint64(s.Offset), size: s.Size,
			address: s.Addr, memorySize: s.Size, isCode: s.Name == "__text",
		}
		if s.Offset == 0 { // zeroed memory
			h.size = 0
		}
		im.add(h, machOCode[f.Cpu])
	}
	return true
}

func (im *image) readPE(r io.ReaderAt) bool {
	f, err := pe.NewFile(r)
	if err != nil {
		return false
	}
	if header, ok := f.OptionalHeader.(*pe.OptionalHeader64); ok {
		im.origin = header.ImageBase
	}
	for _, s := range f.Sections {
		h := sectionHeader{
			name: s.Name, offset: uint64(s.Offset), size: uint64(min(s.Size, s.VirtualSize)),
			address: im.origin + uint64(s.VirtualAddress), memorySize: uint64(s.VirtualSize),
			isCode: s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0,
		}
		im.add(h, peCode[f.Machine])
	}
	return true
}

// add keeps a section if it is within the limits. codeKind is what the executable's code is.
func (im *image) add(h sectionHeader, codeKind sectionKind) {
	address := h.address - im.origin
	inSpan := address < maxSpan && h.memorySize < maxSpan-address
	inFile := h.offset <= im.fileSize && h.size <= im.fileSize-h.offset
	if !inSpan || !inFile || h.size > h.memorySize || len(im.sections) >= maxSections {
		return
	}
	s := section{name: h.name, offset: int(h.offset), size: int(h.size), address: int(address), kind: pointerData}
	if h.isCode {
		s.kind = codeKind
	}
	im.sections = append(im.sections, s)
	im.span = max(im.span, int(address+h.memorySize))
}

// The header of Go's function table, the pclntab, since Go 1.20. It is the magic, the size of
// the shortest instruction, the size of a pointer, three words, and the offsets of the table's five parts.
const (
	tableMagic       = "\xF1\xFF\xFF\xFF\x00\x00"
	tableFirstOffset = 32
	tableHeaderSize  = tableFirstOffset + 5*pointerSize
)

// findFunctionTable locates the table by its header, since PE gives it no section of its own.
func (im *image) findFunctionTable(data []byte) {
	for i, s := range im.sections {
		if s.kind != pointerData {
			continue
		}
		body := data[s.offset:s.end()]
		at, found := findTableHeader(body)
		if !found {
			continue
		}
		table := body[at:]
		for field := tableFirstOffset; field < tableHeaderSize; field += pointerSize {
			part := le.Uint64(table[field:]) % uint64(len(table)) // a wrong offset stays inside the section
			im.tables = append(im.tables, s.address+at+int(part))
		}
		if at == 0 {
			im.sections[i].kind = plainData // it holds offsets, which can look like pointers
		}
		return
	}
}

func findTableHeader(body []byte) (at int, found bool) {
	for _, shortestInstruction := range []byte{1, arm64Size} {
		at := bytes.Index(body, append([]byte(tableMagic), shortestInstruction, pointerSize))
		if at >= 0 && len(body)-at >= tableHeaderSize {
			return at, true
		}
	}
	return 0, false
}
