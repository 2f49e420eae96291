package bundle

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// File is a bundle on disk, whole or in parts, as one stream.
type File struct {
	// Size is the stream's length, or zero for standard input.
	Size int64

	stream io.Reader
	files  []*os.File
}

func (f *File) Read(p []byte) (int, error) { return f.stream.Read(p) }

// Close closes every part.
func (f *File) Close() error {
	var errs []error
	for _, file := range f.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

var partSuffix = regexp.MustCompile(`\.\d{3,}$`)

// OpenFile opens a bundle by its path, the path of any part, or "-". Every part is looked at before any is read.
func OpenFile(path string) (*File, error) {
	if path == "-" {
		return &File{stream: os.Stdin}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		if parts, _ := filepath.Glob(path + ".[0-9][0-9][0-9]"); len(parts) > 0 {
			return openParts(path)
		}
		return nil, fault.Invalid("%w", err)
	}
	if info, err := file.Stat(); err == nil && !isPart(file) {
		return &File{Size: info.Size(), stream: file, files: []*os.File{file}}, nil
	}
	file.Close()
	return openParts(partSuffix.ReplaceAllString(path, ""))
}

func isPart(file *os.File) bool {
	head := make([]byte, len(partMagic))
	_, err := file.ReadAt(head, 0)
	return err == nil && string(head) == partMagic
}

func openParts(base string) (*File, error) {
	f := &File{}
	if err := f.addParts(base); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) addParts(base string) error {
	first := partHeader{Of: 1}
	var readers []io.Reader
	for number := 1; number <= first.Of; number++ {
		name := partName(base, number)
		file, err := os.Open(name)
		if err != nil {
			return fault.Absent("part %d of the bundle is missing: put %s beside the others", number, name)
		}
		f.files = append(f.files, file)
		h, ok := readPartHeader(file)
		if !ok {
			return fault.Corrupt("%s is not a part of a bundle, or its start is damaged", name)
		}
		if number == 1 {
			first = h
		}
		if err := h.check(file, first.Bundle, number); err != nil {
			return err
		}
		readers = append(readers, partReader{name: name, r: verify.Reader(file, h.Blob)})
		f.Size += h.Size
	}
	f.stream = io.MultiReader(readers...)
	return nil
}

func readPartHeader(r io.Reader) (h partHeader, ok bool) {
	line := make([]byte, tarBlock)
	if _, err := io.ReadFull(r, line); err != nil {
		return h, false
	}
	err := json.Unmarshal(line, &h)
	return h, err == nil
}

// check fails unless the file that has this header is the part that is expected, and all of it.
func (h partHeader) check(file *os.File, bundle string, number int) error {
	if h.Format > firstFormat {
		return fault.Refused("%s has the newer format %d: upgrade this program", file.Name(), h.Format)
	}
	if h.Bundle != bundle || h.Number != number {
		const format = "%s is a foreign part: it is part %d of the bundle %s, and part %d of %s belongs here"
		return fault.Corrupt(format, file.Name(), h.Number, h.Bundle, number, bundle)
	}
	if info, err := file.Stat(); err != nil || info.Size()-tarBlock < h.Size {
		return fault.Corrupt("%s is cut short: copy it again", file.Name())
	}
	return nil
}

type partReader struct {
	name string
	r    io.Reader
}

func (p partReader) Read(buf []byte) (int, error) {
	n, err := p.r.Read(buf)
	if errors.Is(err, artifact.ErrCorrupt) {
		return n, fault.Corrupt("%s is damaged: copy it again", p.name)
	}
	return n, err
}
