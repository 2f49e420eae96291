package installed

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"io"
	"os"
	"strings"
)

// shape is what an executable's own headers say of its length.
type shape int

const (
	unknown shape = iota // missing, a script, or of another format
	whole
	cut
)

// The first bytes of each format. Mach-O's are those of a 64-bit, little-endian file.
const (
	elfMagic    = "\x7fELF"
	machoMagic  = "\xcf\xfa\xed\xfe"
	peMagic     = "MZ"
	scriptMagic = "#!"
)

func magicOf(file io.ReaderAt) string {
	magic := make([]byte, 4)
	n, _ := file.ReadAt(magic, 0) // a shorter file matches no format
	return string(magic[:n])
}

func isExecutable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := magicOf(file)
	return magic == elfMagic || magic == machoMagic || strings.HasPrefix(magic, scriptMagic)
}

// inspect reads only the headers.
func inspect(path string) shape {
	file, err := os.Open(path)
	if err != nil {
		return unknown
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return unknown
	}
	var end uint64
	switch magic := magicOf(file); {
	case info.Size() == 0:
		return cut
	case magic == elfMagic:
		end, err = elfEnd(file)
	case magic == machoMagic:
		end, err = machoEnd(file)
	case strings.HasPrefix(magic, peMagic):
		end, err = peEnd(file)
	default:
		return unknown
	}
	if err != nil || end > uint64(info.Size()) {
		return cut
	}
	return whole
}

func elfEnd(r io.ReaderAt) (end uint64, err error) {
	file, err := elf.NewFile(r)
	if err != nil {
		return 0, err
	}
	for _, segment := range file.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	for _, section := range file.Sections {
		if section.Type != elf.SHT_NOBITS {
			end = max(end, section.Offset+section.FileSize)
		}
	}
	return end, nil
}

func machoEnd(r io.ReaderAt) (end uint64, err error) {
	file, err := macho.NewFile(r)
	if err != nil {
		return 0, err
	}
	for _, load := range file.Loads {
		if segment, ok := load.(*macho.Segment); ok {
			end = max(end, segment.Offset+segment.Filesz)
		}
	}
	return end, nil
}

func peEnd(r io.ReaderAt) (end uint64, err error) {
	file, err := pe.NewFile(r)
	if err != nil {
		return 0, err
	}
	for _, section := range file.Sections {
		end = max(end, uint64(section.Offset)+uint64(section.Size))
	}
	return end, nil
}
