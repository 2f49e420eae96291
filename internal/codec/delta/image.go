package delta

import (
	"bytes"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"
)

// image is what the encoder learns from one executable.
type image struct {
	fileSize uint64
	origin   uint64
	span     int
	sections []section
	tables   []int // addresses of the parts of Go's function table
}

// readImage returns nothing for a file that is not an executable.
func readImage(data []byte) image {
	file := exe.Read(data)
	codeKind := map[exe.Processor]sectionKind{exe.AMD64: amd64Code, exe.ARM64: arm64Code}[file.Processor]
	im := image{fileSize: uint64(len(data)), origin: file.Origin}
	for _, s := range file.Sections {
		im.add(s, codeKind)
	}
	im.findFunctionTable(data)
	return im
}

// add keeps a section if it is within the limits. codeKind is what the executable's code is.
func (im *image) add(h exe.Section, codeKind sectionKind) {
	address := h.Address - im.origin
	inSpan := address < maxSpan && h.MemorySize < maxSpan-address
	inFile := h.Offset <= im.fileSize && h.Size <= im.fileSize-h.Offset
	if !inSpan || !inFile || h.Size > h.MemorySize || len(im.sections) >= maxSections {
		return
	}
	s := section{name: h.Name, offset: int(h.Offset), size: int(h.Size), address: int(address), kind: pointerData}
	if h.IsCode {
		s.kind = codeKind
	}
	im.sections = append(im.sections, s)
	im.span = max(im.span, int(address+h.MemorySize))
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
