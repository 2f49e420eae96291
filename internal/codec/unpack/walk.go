package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	maxBytes   = 16 << 30
	maxEntries = 200_000
	// maxTrailer bounds what is read after a tar's last member.
	maxTrailer = 1 << 20
)

// entry is a member of an archive, with a name that is known to be local.
type entry struct {
	name string
	mode fs.FileMode
	link string // a symbolic link's target, or with a regular mode a hard link's
	body io.Reader
}

func (e entry) isSymlink() bool { return e.mode&fs.ModeSymlink != 0 }

// staysInside reports whether the entry's name, and its link if it has one, are local on every system.
func (e entry) staysInside() bool {
	if !filepath.IsLocal(e.name) || strings.Contains(e.name, `\`) {
		return false
	}
	if e.link == "" {
		return true
	}
	target := e.link
	if e.isSymlink() && !path.IsAbs(target) {
		target = path.Join(path.Dir(e.name), target)
	}
	return filepath.IsLocal(target) && !strings.Contains(e.link, `\`)
}

// walk calls visit for each member of the .tar.gz or .zip at archive.
func walk(archive string, visit func(entry) error) error {
	if err := walkWithinLimits(archive, visit); err != nil {
		return fmt.Errorf("unpack %s: %w", filepath.Base(archive), err)
	}
	return nil
}

func walkWithinLimits(archive string, visit func(entry) error) error {
	walkFormat := walkTar
	if assetkind.OfFile(archive) == assetkind.Zip {
		walkFormat = walkZip
	}
	count := 0
	bodies := &io.LimitedReader{N: maxBytes} // each is read through this, so that they share the limit
	err := walkFormat(archive, func(e entry) error {
		e.name = path.Clean(e.name)
		if !e.staysInside() {
			return fault.Corrupt("its entry %q leads outside the folder", e.name)
		}
		count++
		if count > maxEntries || bodies.N == 0 {
			return fault.Refused("it is over the limit of %d entries or %d GiB", maxEntries, maxBytes>>30)
		}
		bodies.R = e.body
		e.body = bodies
		return visit(e)
	})
	if _, ofLocalDisk := errors.AsType[*fs.PathError](err); ofLocalDisk || fault.Known(err) {
		return err
	}
	if err != nil {
		return fault.Corrupt("it is cut or damaged: %w", err)
	}
	if count == 0 || bodies.N == 0 {
		return fault.Corrupt("it is empty, or over the limit of %d GiB", maxBytes>>30)
	}
	return nil
}

func walkTar(archive string, visit func(entry) error) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	z := verify.Gunzip(bufio.NewReaderSize(f, 256<<10))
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
		if err := visit(entry{name: h.Name, mode: h.FileInfo().Mode(), link: h.Linkname, body: r}); err != nil {
			return err
		}
	}
}

func walkZip(archive string, visit func(entry) error) error {
	z, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer z.Close()
	for _, f := range z.File {
		body, err := f.Open()
		if err != nil {
			return err
		}
		err = visit(entry{name: f.Name, mode: f.Mode() &^ fs.ModeSymlink, body: body})
		if err := errors.Join(err, body.Close()); err != nil {
			return err
		}
	}
	return nil
}
