package script

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
)

func (s *session) read(name string) []byte { return []byte(s.ts.ReadFile(name)) }

func (s *session) write(name string, data []byte) {
	path := s.ts.MkAbs(name)
	s.ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.ts.Check(os.WriteFile(path, data, 0o644))
}

var generations = map[string]generation.Generation{
	"earliest":        generation.Earliest,
	"project-planton": generation.ProjectPlanton,
	"openmcf":         generation.OpenMCF,
	"provider-tree":   generation.ProviderTree,
	"catalog-tree":    generation.CatalogTree,
	"current":         generation.Current,
	"renamed":         generation.Renamed,
	"reshaped":        generation.Reshaped,
}

// program writes a component that cannot run, with the schema of LocalSite in
// a generation's form. Its main module is example.com/localsite.
func (s *session) program(args []string) {
	g, ok := generations[args[1]]
	if !ok {
		s.ts.Fatalf("there is no generation %q", args[1])
	}
	s.write(args[0], g.Embed(fakehub.GoProgram("example.com/localsite", args[2:]...)))
}

// noise writes bytes that compress to about half. Each edition differs from the plain one in a few of them.
func (s *session) noise(args []string) {
	data := tk.Data(1, s.number(args[1]))
	if len(args) > 2 {
		data = tk.Edited(data, uint64(s.number(args[2])))
	}
	s.write(args[0], data)
}

func (s *session) gzip(args []string) { s.write(args[1], fakehub.Gzip(s.read(args[0]))) }

// tar packs files, as executables, into a .tar.gz.
func (s *session) tar(args []string) {
	files := map[string][]byte{}
	for _, name := range args[1:] {
		files[name] = s.read(name)
	}
	s.write(args[0], fakehub.TarGz(files))
}

// sed copies a file, with the first occurrence of a text replaced.
func (s *session) sed(args []string) {
	old, replacement := args[0], args[1]
	text := s.ts.ReadFile(args[2])
	if !strings.Contains(text, old) {
		s.ts.Fatalf("%q is not in %s", old, args[2])
	}
	s.write(args[3], []byte(strings.Replace(text, old, replacement, 1)))
}

// flip changes one bit in the middle of a file, even a read-only one.
func (s *session) flip(args []string) {
	data := s.read(args[0])
	data[len(data)/2] ^= 1
	s.rewrite(args[0], data)
}

// truncate cuts a file to a size, or by one that is negative.
func (s *session) truncate(args []string) {
	data := s.read(args[0])
	size := s.number(args[1])
	if size < 0 {
		size += len(data)
	}
	s.rewrite(args[0], data[:size])
}

// rewrite replaces a file's bytes, and keeps its mode.
func (s *session) rewrite(name string, data []byte) {
	path := s.ts.MkAbs(name)
	info, err := os.Stat(path)
	s.ts.Check(err)
	s.ts.Check(os.Chmod(path, 0o600))
	s.write(name, data)
	s.ts.Check(os.Chmod(path, info.Mode()))
}

// sha256 sets a variable to a file's digest, in hexadecimal.
func (s *session) sha256(args []string) {
	s.ts.Setenv(args[0], verify.Bytes(s.read(args[1])).Digest.Hex())
}

// ls prints the mode and the path of each file that matches a pattern.
func (s *session) ls(args []string) {
	out := s.ts.Stdout() // asked for first, so that an empty listing replaces the last output too
	paths, err := filepath.Glob(s.ts.MkAbs(args[0]))
	s.ts.Check(err)
	for _, path := range paths {
		info, err := os.Stat(path)
		s.ts.Check(err)
		fmt.Fprintln(out, info.Mode(), path)
	}
}
