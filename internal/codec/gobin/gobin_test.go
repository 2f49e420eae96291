package gobin_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// executable returns the least ELF file that holds Go's build information.
func executable(t *testing.T, modules string) []byte {
	const infoAt, address = 128, 0x1000
	info := make([]byte, 32)
	copy(info, "\xff Go buildinf:\x08\x02")
	sentinel := strings.Repeat("-", 16)
	for _, text := range []string{"go1.26.1", sentinel + modules + sentinel} {
		info = append(binary.AppendUvarint(info, uint64(len(text))), text...)
	}
	header := elf.Header64{Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], "\x7fELF\x02\x01\x01")
	size := uint64(len(info))
	data := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_W), Off: infoAt, Vaddr: address}
	data.Filesz, data.Memsz = size, size
	var file bytes.Buffer
	for _, part := range []any{header, data, make([]byte, infoAt-64-56), info} {
		tk.OK(t, binary.Write(&file, binary.LittleEndian, part))
	}
	return file.Bytes()
}

func TestABinaryNamesItsGoAndItsOwnModule(t *testing.T) {
	info, ok := gobin.Read(bytes.NewReader(executable(t, "mod\tacme.test/program\t(devel)\t\n")))
	tk.Equal(t, "a Go binary", ok, true)
	tk.Equal(t, "Go", info.Go, "go1.26.1")
	tk.Equal(t, "the module", info.Main, "acme.test/program")
}

func TestOnlyAReplacementWithAVersionCounts(t *testing.T) {
	for replacement, want := range map[string]string{
		"":                                  "[{acme.test/sdk v1.0.0 h1:a}]",
		"=>\tfork.test/sdk\tv1.2.0\th1:b\n": "[{acme.test/sdk v1.2.0 h1:b}]",
		"=>\t../sdk\t(devel)\t\n":           "[{acme.test/sdk v1.0.0 h1:a}]",
	} {
		info, _ := gobin.Read(bytes.NewReader(executable(t, "dep\tacme.test/sdk\tv1.0.0\th1:a\n"+replacement)))
		tk.Equal(t, "the modules", fmt.Sprint(info.Modules), want)
	}
}

func TestAnotherFileHasNoInformationAndIsNoError(t *testing.T) {
	_, ok := gobin.Read(strings.NewReader("#!/bin/sh\n"))
	tk.Equal(t, "a Go binary", ok, false)
	info, err := gobin.ReadFile(tk.WriteFile(t, filepath.Join(t.TempDir(), "script"), "#!/bin/sh\n"))
	tk.OK(t, err)
	tk.Equal(t, "Go", info.Go, "")
}

func TestAMissingFileIsAnError(t *testing.T) {
	_, err := gobin.ReadFile(filepath.Join(t.TempDir(), "none"))
	tk.Is(t, err, fs.ErrNotExist)
}
