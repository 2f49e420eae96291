package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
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
	defer func() {
		for _, p := range s.parts {
			p.file.Discard()
		}
	}()
	id, err := write(s)
	var names []string
	for i, p := range s.parts {
		if err != nil {
			break
		}
		header, _ := json.Marshal(partHeader{formatVersion, id, i + 1, len(s.parts), p.seen.Blob()}) // plain data always encodes
		names = append(names, partName(path, i+1))
		if _, err = p.file.WriteAt(fmt.Appendf(nil, "%-511s\n", header), 0); err == nil {
			err = p.file.Commit(names[i], 0o644)
		}
	}
	return names, err
}

type splitter struct {
	dir        string
	room, left int64
	parts      []part
}

type part struct {
	file *atomicfile.File
	seen *verify.Hasher
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.left == 0 {
			file, err := atomicfile.New(s.dir)
			if err != nil {
				return 0, err
			}
			s.parts, s.left = append(s.parts, part{file, verify.NewHasher()}), s.room
			if _, err := file.Write(make([]byte, tarBlock)); err != nil {
				return 0, err
			}
		}
		last := s.parts[len(s.parts)-1]
		n, err := io.MultiWriter(last.file, last.seen).Write(rest[:min(int64(len(rest)), s.left)])
		if err != nil {
			return 0, err
		}
		rest, s.left = rest[n:], s.left-int64(n)
	}
	return len(p), nil
}

// File is a bundle on disk, whole or in parts, as one stream.
type File struct {
	io.Reader
	// Size is the stream's length, or zero for standard input.
	Size  int64
	files []*os.File
}

// Close closes every part.
func (f *File) Close() (err error) {
	for _, file := range f.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

var partSuffix = regexp.MustCompile(`\.\d{3,}$`)

// OpenFile opens a bundle by its path, the path of any part, or "-". Every part is looked at before any is read.
func OpenFile(path string) (*File, error) {
	if path == "-" {
		return &File{Reader: os.Stdin}, nil
	}
	f := &File{}
	whole, err := os.Open(path)
	if err == nil {
		head := make([]byte, len(partMagic))
		if info, err := whole.Stat(); err == nil {
			if _, _ = whole.ReadAt(head, 0); string(head) != partMagic {
				return &File{whole, info.Size(), []*os.File{whole}}, nil
			}
		}
		whole.Close()
		path = partSuffix.ReplaceAllString(path, "")
	} else if others, _ := filepath.Glob(path + ".[0-9][0-9][0-9]"); len(others) == 0 {
		return nil, fault.Invalid("%w", err)
	}
	if err := f.openParts(path); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) openParts(base string) error {
	first := partHeader{Of: 1}
	var readers []io.Reader
	for number := 1; number <= first.Of; number++ {
		name := partName(base, number)
		file, err := os.Open(name)
		if err != nil {
			return fault.Absent("part %d of the bundle is missing: put %s beside the others", number, name)
		}
		f.files = append(f.files, file)
		var h partHeader
		line := make([]byte, tarBlock)
		if _, err := io.ReadFull(file, line); err != nil || json.Unmarshal(line, &h) != nil {
			return fault.Corrupt("%s is not a part of a bundle, or its start is damaged", name)
		}
		if number == 1 {
			first = h
		}
		switch info, err := file.Stat(); {
		case h.Format > formatVersion:
			return fault.Refused("%s has the newer format %d: upgrade this program", name, h.Format)
		case h.Bundle != first.Bundle || h.Number != number:
			return fault.Corrupt("%s is a foreign part: it is part %d of the bundle %s, and part %d of %s belongs here", name, h.Number, h.Bundle, number, first.Bundle)
		case err != nil || info.Size()-tarBlock < h.Size:
			return fault.Corrupt("%s is cut short: copy it again", name)
		}
		readers, f.Size = append(readers, partReader{name, verify.Reader(file, h.Blob)}), f.Size+h.Size
	}
	f.Reader = io.MultiReader(readers...)
	return nil
}

type partReader struct {
	name string
	r    io.Reader
}

func (p partReader) Read(buf []byte) (int, error) {
	n, err := p.r.Read(buf)
	if errors.Is(err, artifact.ErrCorrupt) {
		err = fault.Corrupt("%s is damaged: copy it again", p.name)
	}
	return n, err
}
