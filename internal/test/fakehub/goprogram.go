package fakehub

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"runtime/debug"
	"slices"
	"strings"
)

// GoProgram returns a few hundred bytes that cannot run, but that read as a Go
// binary built by Go 1.26.0 from a main module. Each dependency is PATH@VERSION.
func GoProgram(main string, dependencies ...string) []byte {
	info := debug.BuildInfo{Path: main, Main: debug.Module{Path: main, Version: "(devel)"}}
	for _, dependency := range dependencies {
		path, version, _ := strings.Cut(dependency, "@")
		info.Deps = append(info.Deps, &debug.Module{Path: path, Version: version})
	}
	return elfWith(buildInfoBlob("go1.26.0", info.String()))
}

// buildInfoBlob has the form that the linker has written since Go 1.18.
func buildInfoBlob(goVersion, modules string) []byte {
	const (
		headerSize    = 32
		pointerSize   = 8
		inlineStrings = 2
	)
	blob := make([]byte, headerSize)
	copy(blob, append([]byte("\xff Go buildinf:"), pointerSize, inlineStrings))
	sentinel := strings.Repeat("\x00", 16)
	for _, text := range []string{goVersion, sentinel + modules + sentinel} {
		blob = binary.AppendUvarint(blob, uint64(len(text)))
		blob = append(blob, text...)
	}
	return blob
}

// elfWith returns an ELF file whose one segment holds data.
func elfWith(data []byte) []byte {
	const dataOffset = 128 // past both headers, and aligned as build information must be
	header := elf.Header64{
		Type:      uint16(elf.ET_EXEC),
		Machine:   uint16(elf.EM_X86_64),
		Version:   uint32(elf.EV_CURRENT),
		Phoff:     uint64(binary.Size(elf.Header64{})),
		Ehsize:    uint16(binary.Size(elf.Header64{})),
		Phentsize: uint16(binary.Size(elf.Prog64{})),
		Phnum:     1,
	}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	segment := elf.Prog64{
		Type:   uint32(elf.PT_LOAD),
		Flags:  uint32(elf.PF_R | elf.PF_W),
		Off:    dataOffset,
		Vaddr:  0x1000,
		Filesz: uint64(len(data)),
		Memsz:  uint64(len(data)),
	}
	var headers bytes.Buffer
	// Writes to memory do not fail.
	_ = binary.Write(&headers, binary.LittleEndian, header)
	_ = binary.Write(&headers, binary.LittleEndian, segment)
	padding := make([]byte, dataOffset-headers.Len())
	return slices.Concat(headers.Bytes(), padding, data)
}
