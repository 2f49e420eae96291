package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	maxEntries = 200_000
	// maxTrailer bounds what is read after a tar's last member.
	maxTrailer = 1 << 20
	zipMagic   = "PK"
)

// entry is a member of an archive, with a name that is known to be local.
type entry struct {
	name string
	mode fs.FileMode
	size int64  // as declared
	link string // a symbolic link's target, or with a regular mode a hard link's
	body io.Reader
}

func (e entry) isSymlink() bool { return e.mode&fs.ModeSymlink != 0 }

func (e entry) hasBytes() bool { return e.mode.IsRegular() && e.link == "" }

// check refuses an entry that cannot be made, or whose name or link is not local on every system.
func (e entry) check() error {
	inside := tree.StaysInside(e.name, e.link)
	if e.link != "" && !e.isSymlink() {
		inside = tree.StaysInside(e.name, "") && tree.StaysInside(e.link, "")
	}
	if !inside {
		return fault.Corrupt("its entry %q leads outside the folder", e.name)
	}
	if !e.mode.IsRegular() && !e.mode.IsDir() && !e.isSymlink() {
		return fault.Corrupt("its entry %q is not a file, a folder or a link", e.name)
	}
	return nil
}

// places says of each path so far whether it is a folder.
type places map[string]bool

// add refuses an entry that would be written through a link, or that makes a folder of a file or a file of a folder.
func (taken places) add(e entry) error {
	isFolder := e.mode.IsDir()
	for name := e.name; name != "."; name = path.Dir(name) {
		if wasFolder, seen := taken[name]; seen && wasFolder != isFolder {
			return fault.Corrupt("its entry %q makes %q both a folder and a file or link", e.name, name)
		}
		taken[name] = isFolder
		isFolder = true
	}
	return nil
}

// walk calls visit for each member of a .tar.gz or a .zip.
func walk(archive *os.File, visit func(entry) error) error {
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	whole := io.NewSectionReader(archive, 0, info.Size())
	walkFormat := walkTar
	if isZip(whole) {
		walkFormat = walkZip
	}

	count := 0
	taken := places{}
	left := int64(tree.MaxBytes)
	err = walkFormat(whole, func(e entry) error {
		e.name = path.Clean(e.name)
		if err := e.check(); err != nil {
			return err
		}
		if err := taken.add(e); err != nil {
			return err
		}
		count++
		// Both readers fail on a body that is longer than it is declared to be.
		if count > maxEntries || e.size < 0 || e.size > left {
			return fault.Refused("it is over the limit of %d entries or %d GiB", maxEntries, tree.MaxBytes>>30)
		}
		left -= e.size
		return visit(e)
	})
	if err != nil {
		return explain(err)
	}
	if count == 0 {
		return fault.Corrupt("it is empty")
	}
	return nil
}

// explain takes an error for damage, unless it is known to be something else.
func explain(err error) error {
	_, ofLocalDisk := errors.AsType[*fs.PathError](err)
	givenUp := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if ofLocalDisk || givenUp || fault.Known(err) {
		return err
	}
	return fault.Corrupt("it is cut or damaged: %w", err)
}

func isZip(archive io.ReaderAt) bool {
	head := make([]byte, len(zipMagic))
	_, _ = archive.ReadAt(head, 0) // reading it as a tar gives any error
	return string(head) == zipMagic
}

func walkTar(archive *io.SectionReader, visit func(entry) error) error {
	z := verify.Gunzip(bufio.NewReaderSize(archive, 256<<10))
	r := tar.NewReader(z)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(z, maxTrailer)) // to reach the gzip checksum
			return err
		}
		if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		e := entry{name: h.Name, mode: h.FileInfo().Mode(), size: h.Size, link: h.Linkname, body: r}
		if err := visit(e); err != nil {
			return err
		}
	}
}

func walkZip(archive *io.SectionReader, visit func(entry) error) error {
	z, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, f := range z.File {
		body, err := f.Open()
		if err != nil {
			return err
		}
		e := entry{name: f.Name, mode: f.Mode() &^ fs.ModeSymlink, size: int64(f.UncompressedSize64), body: body}
		err = visit(e)
		if err := errors.Join(err, body.Close()); err != nil {
			return err
		}
	}
	return nil
}
