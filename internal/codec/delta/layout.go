package delta

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"math"
	"slices"
)

// What a section holds, which says how to find the addresses in it.
const (
	plainData = iota
	pointerData
	amd64Code
	arm64Code
)

const (
	maxSections = 64
	maxAnchors  = 31
	// maxSpan bounds the addresses that are predicted, counted from the image's base.
	maxSpan = 1 << 30
)

// section is a part of a file that is loaded at an address. One with no bytes in the file has size zero.
type section struct {
	name                  string // known to the encoder only
	offset, size, address int
	kind                  int
}

// layout is all that the decoder is told about the two executables. It parses
// neither, and a wrong layout costs only size.
type layout struct {
	// origin is the base's load address, and span how far its addresses reach.
	origin       uint64
	span         int
	base, target []section
	// fixed are moves that no match shows: those of zeroed memory.
	fixed []move
	// anchors are the starts of tables that 32-bit offsets count from, with their own moves.
	anchors []move
}

// move says that what the base had at an address is shift further on in the target.
type move struct{ address, shift int32 }

// image is what the encoder learns from one executable.
type image struct {
	origin   uint64
	span     int
	sections []section
	tables   []int // addresses of the parts of Go's function table
}

func (im *image) add(name string, offset, size, address, memory uint64, kind, fileSize int) {
	address -= im.origin
	if len(im.sections) < maxSections && address < maxSpan && memory < maxSpan-address && offset <= uint64(fileSize) && size <= min(uint64(fileSize)-offset, memory) {
		im.sections = append(im.sections, section{name, int(offset), int(size), int(address), kind})
		im.span = max(im.span, int(address+memory))
	}
}

func kindOf(code, amd64, arm64 bool) int {
	switch {
	case !code:
		return pointerData
	case amd64:
		return amd64Code
	case arm64:
		return arm64Code
	}
	return plainData
}

// readImage returns nothing for a file that is not an executable.
func readImage(data []byte) (im image) {
	defer func() {
		if recover() != nil { // the standard parsers are not hardened against every input
			im = image{}
		}
	}()
	r := bytes.NewReader(data)
	if f, err := elf.NewFile(r); err == nil {
		if i := slices.IndexFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD }); i >= 0 {
			im.origin = f.Progs[i].Vaddr &^ 0xFFF
		}
		for _, s := range f.Sections {
			size := s.Size
			if s.Type == elf.SHT_NOBITS {
				size = 0
			}
			if s.Flags&elf.SHF_ALLOC != 0 {
				im.add(s.Name, min(s.Offset, uint64(len(data))), size, s.Addr, s.Size, kindOf(s.Flags&elf.SHF_EXECINSTR != 0, f.Machine == elf.EM_X86_64, f.Machine == elf.EM_AARCH64), len(data))
			}
		}
	} else if f, err := macho.NewFile(r); err == nil && f.Segment("__TEXT") != nil {
		im.origin = f.Segment("__TEXT").Addr
		for _, s := range f.Sections {
			im.add(s.Seg+s.Name, uint64(s.Offset), s.Size*min(uint64(s.Offset), 1), s.Addr, s.Size, kindOf(s.Name == "__text", f.Cpu == macho.CpuAmd64, f.Cpu == macho.CpuArm64), len(data))
		}
	} else if f, err := pe.NewFile(r); err == nil {
		if header, ok := f.OptionalHeader.(*pe.OptionalHeader64); ok {
			im.origin = header.ImageBase
		}
		for _, s := range f.Sections {
			im.add(s.Name, uint64(s.Offset), uint64(min(s.Size, s.VirtualSize)), im.origin+uint64(s.VirtualAddress), uint64(s.VirtualSize),
				kindOf(s.Characteristics&pe.IMAGE_SCN_CNT_CODE != 0, f.Machine == pe.IMAGE_FILE_MACHINE_AMD64, f.Machine == pe.IMAGE_FILE_MACHINE_ARM64), len(data))
		}
	}
	im.findFunctionTable(data)
	return im
}

// findFunctionTable locates Go's pclntab by its header, which PE gives no section of its own.
func (im *image) findFunctionTable(data []byte) {
	const tableHeader, firstOffset = 72, 32
	for i, s := range im.sections {
		if s.kind != pointerData {
			continue
		}
		body := data[s.offset : s.offset+s.size]
		for _, quantum := range []byte{1, 4} {
			at := bytes.Index(body, []byte{0xF1, 0xFF, 0xFF, 0xFF, 0, 0, quantum, 8})
			if at < 0 || len(body)-at < tableHeader {
				continue
			}
			for field := at + firstOffset; field < at+tableHeader; field += 8 {
				im.tables = append(im.tables, s.address+at+int(le.Uint64(body[field:])%uint64(len(body)-at)))
			}
			if at == 0 {
				im.sections[i].kind = plainData // it holds offsets, which can look like pointers
			}
			return
		}
	}
}

func newLayout(base, target []byte) layout {
	from, to := readImage(base), readImage(target)
	if len(from.sections) == 0 || len(to.sections) == 0 {
		return layout{}
	}
	l := layout{origin: from.origin, span: from.span}
	for i := range min(len(from.tables), len(to.tables)) {
		l.anchors = append(l.anchors, move{int32(from.tables[i]), int32(to.tables[i] - from.tables[i])})
	}
	for _, s := range from.sections {
		i := slices.IndexFunc(to.sections, func(other section) bool { return other.name == s.name })
		if i < 0 {
			continue
		}
		if moved := (move{int32(s.address), int32(to.sections[i].address - s.address)}); s.size == 0 {
			l.fixed = append(l.fixed, moved)
		} else if s.size > 1<<20 && len(l.anchors) < maxAnchors {
			l.anchors = append(l.anchors, moved)
		}
	}
	tiny := func(s section) bool { return s.size < 256 }
	l.base, l.target = slices.DeleteFunc(from.sections, tiny), slices.DeleteFunc(to.sections, tiny)
	return l
}

func (l layout) appendTo(out []byte) []byte {
	out = appendNumbers(binary.AppendUvarint(out, l.origin&math.MaxInt64), l.span)
	for _, sections := range [][]section{l.base, l.target} {
		out = appendNumbers(out, len(sections))
		for _, s := range sections {
			out = appendSigned(appendNumbers(out, s.offset, s.size, s.kind), int32(s.address-s.offset))
		}
	}
	for _, moves := range [][]move{l.fixed, l.anchors} {
		out = appendNumbers(out, len(moves))
		for _, m := range moves {
			out = appendSigned(appendNumbers(out, m.address), m.shift)
		}
	}
	return out
}

func readLayout(n *numbers) (l layout) {
	l.origin, l.span = uint64(n.upTo(math.MaxInt64)), n.upTo(maxSpan)
	for _, sections := range []*[]section{&l.base, &l.target} {
		for range n.upTo(maxSections) {
			s := section{offset: n.upTo(MaxSize), size: n.upTo(MaxSize), kind: n.upTo(arm64Code)}
			s.address = s.offset + int(n.signed())
			*sections = append(*sections, s)
		}
	}
	for _, moves := range []*[]move{&l.fixed, &l.anchors} {
		for range n.upTo(maxSections) {
			*moves = append(*moves, move{int32(n.upTo(maxSpan)), n.signed()})
		}
	}
	return l
}

// addressOf returns the address at which a file offset is loaded.
func addressOf(sections []section, offset int) (int, bool) {
	for _, s := range sections {
		if s.offset <= offset && offset < s.offset+s.size {
			return s.address + offset - s.offset, true
		}
	}
	return 0, false
}
