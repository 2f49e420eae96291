package exe

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func own() []byte { return tk.Must(os.ReadFile(tk.Must(os.Executable()))) }

func TestTheFunctionsAreThoseThatTheRuntimeKnows(t *testing.T) {
	pc, _, _, _ := runtime.Caller(0)
	self := runtime.FuncForPC(pc)
	f := Read(own())
	m, found := f.Module()
	if !found {
		t.Fatal("found no module in the test's own program")
	}
	for function := range f.Functions(m) {
		if string(function.Name) != self.Name() {
			continue
		}
		last := self.Entry() + uintptr(function.Code.Size) - 1
		tk.Equal(t, "the entry of the function at its last byte", runtime.FuncForPC(last).Entry(), self.Entry())
		tk.Equal(t, "the entry of the function after it", runtime.FuncForPC(last+1).Entry(), last+1)
		return
	}
	t.Errorf("found no function named %s", self.Name())
}

func TestOtherFilesHaveNothing(t *testing.T) {
	for _, data := range [][]byte{nil, []byte("MZ"), tk.Data(1, 1000), own()[:100]} {
		f := Read(data)
		tk.Equal(t, "the number of sections", len(f.Sections), 0)
		if _, found := f.Module(); found {
			t.Errorf("found a module in %.8q", data)
		}
	}
}

func TestASectionOutsideTheFileHasNoBytes(t *testing.T) {
	f := File{data: make([]byte, 100)}
	for _, s := range []Section{{Offset: 101}, {Offset: 50, Size: 51}, {Offset: 50, Size: 1<<64 - 1}} {
		tk.Equal(t, "the size", len(f.Bytes(s)), 0)
	}
}

// FuzzModule is given one section, so that it reaches the tables without a valid header.
func FuzzModule(f *testing.F) {
	seed := make([]byte, 1024)
	copy(seed[512:], headerMagic)
	for word, value := range map[int]uint64{wordHeader: 512, wordNames: 520, wordIndex: 600, wordIndex + 1: 9} {
		le.PutUint64(seed[word*wordSize:], value)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		Read(data).Module()
		file := File{data: data, Sections: []Section{{Size: uint64(len(data))}}}
		m, _ := file.Module()
		for function := range file.Functions(m) {
			if bytes.IndexByte(function.Name, 0) >= 0 {
				t.Fatalf("the name %q runs past its end", function.Name)
			}
		}
	})
}
