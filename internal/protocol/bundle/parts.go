package bundle

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// A part is one line of JSON, padded to a tar block, and then its share of the bundle.
type partHeader struct {
	Format int    `json:"planton-mirror-part"`
	Bundle string `json:"bundle"`
	Number int    `json:"number"`
	Of     int    `json:"of"`
	artifact.Blob
}

const (
	partMagic = `{"planton-mirror-part":`
	// MinPart is the smallest size that a bundle can be split to.
	MinPart = 8 * tarBlock
)

func partName(base string, number int) string { return fmt.Sprintf("%s.%03d", base, number) }

// Create writes a bundle to path, or with a split size to PATH.001 and on, and
// returns the files. write returns the bundle's id. No file appears unless all can.
func Create(path string, split int64, write func(io.Writer) (id string, err error)) ([]string, error) {
	if split == 0 {
		return []string{path}, atomicfile.Write(path, 0o644, func(w io.Writer) error {
			_, err := write(w)
			return err
		})
	}
	s := &splitter{dir: filepath.Dir(path), room: split - tarBlock}
	defer s.discard()
	id, err := write(s)
	if err != nil {
		return nil, err
	}
	return s.commit(path, id)
}

// splitter writes a stream to temporary files, and starts a new one whenever the last is full.
type splitter struct {
	dir   string
	room  int64 // for the stream, in each part
	left  int64 // of that, in the last part
	parts []part
}

type part struct {
	file *atomicfile.File
	seen *verify.Hasher
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.left == 0 {
			if err := s.startPart(); err != nil {
				return 0, err
			}
		}
		last := s.parts[len(s.parts)-1]
		fits := min(int64(len(rest)), s.left)
		if _, err := io.MultiWriter(last.file, last.seen).Write(rest[:fits]); err != nil {
			return 0, err
		}
		rest = rest[fits:]
		s.left -= fits
	}
	return len(p), nil
}

// startPart leaves a block for the header, which is known only at the end.
func (s *splitter) startPart() error {
	file, err := atomicfile.New(s.dir)
	if err != nil {
		return err
	}
	s.parts = append(s.parts, part{file: file, seen: verify.NewHasher()})
	s.left = s.room
	_, err = file.Write(make([]byte, tarBlock))
	return err
}

// commit gives each part its header and its name.
func (s *splitter) commit(base, id string) (names []string, err error) {
	for i, p := range s.parts {
		header := partHeader{Format: firstFormat, Bundle: id, Number: i + 1, Of: len(s.parts), Blob: p.seen.Blob()}
		text, _ := json.Marshal(header) // plain data always encodes
		if _, err := p.file.WriteAt(fmt.Appendf(nil, "%-*s\n", tarBlock-1, text), 0); err != nil {
			return nil, err
		}
		name := partName(base, header.Number)
		if err := p.file.Commit(name, 0o644); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (s *splitter) discard() {
	for _, p := range s.parts {
		p.file.Discard()
	}
}
