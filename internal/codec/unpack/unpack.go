// Package unpack extracts archives that cannot write outside their folder, and
// checks later that a folder still holds what its archive did.
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	maxBytes   = 16 << 30
	maxEntries = 200_000
)

// entry is a member of an archive, with a name that is known to be local.
type entry struct {
	name string
	mode fs.FileMode
	link string // a symbolic link's target, or with a regular mode a hard link's
	body io.Reader
}

// walk calls visit for each member of the .tar.gz or .zip at archive.
func walk(archive string, visit func(entry) error) error {
	count, left := 0, &io.LimitedReader{N: maxBytes}
	checked := func(e entry) error {
		e.name = path.Clean(e.name)
		target := e.link
		if e.mode&fs.ModeSymlink != 0 && !path.IsAbs(target) {
			target = path.Join(path.Dir(e.name), target)
		}
		if !filepath.IsLocal(e.name) || strings.Contains(e.name+e.link, `\`) || e.link != "" && !filepath.IsLocal(target) {
			return fault.Corrupt("its entry %q leads outside the folder", e.name)
		}
		if count++; count > maxEntries || left.N == 0 {
			return fault.Refused("it is over the limit of %d entries or %d GiB", maxEntries, maxBytes>>30)
		}
		left.R, e.body = e.body, left
		return visit(e)
	}
	walker := walkTar
	if assetkind.OfFile(archive) == assetkind.Zip {
		walker = walkZip
	}
	err := walker(archive, checked)
	if _, local := errors.AsType[*fs.PathError](err); err != nil && !local && !fault.Known(err) {
		err = fault.Corrupt("it is cut or damaged: %w", err)
	} else if err == nil && (count == 0 || left.N == 0) {
		err = fault.Corrupt("it is empty, or over the limit of %d GiB", maxBytes>>30)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", filepath.Base(archive), err)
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
	for r := tar.NewReader(z); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(z, 1<<20)) // to reach the gzip checksum
			return err
		} else if err != nil {
			return err
		}
		if h.Typeflag != tar.TypeXGlobalHeader {
			if err := visit(entry{h.Name, h.FileInfo().Mode(), h.Linkname, r}); err != nil {
				return err
			}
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
		if err := errors.Join(visit(entry{name: f.Name, mode: f.Mode() &^ fs.ModeSymlink, body: body}), body.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Extract unpacks an archive into dir, which exists. After an error the caller removes dir.
func Extract(archive, dir string) error {
	// Names were checked as text. The root also stops a chain of links from leading out.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []string
	err = walk(archive, func(e entry) error {
		if e.mode.IsDir() {
			return root.MkdirAll(e.name, 0o755)
		}
		if err := root.MkdirAll(path.Dir(e.name), 0o755); err != nil {
			return err
		}
		switch {
		case e.mode&fs.ModeSymlink != 0:
			links = append(links, e.name)
			return root.Symlink(e.link, e.name)
		case e.link != "":
			return root.Link(e.link, e.name)
		case !e.mode.IsRegular():
			return fault.Corrupt("its entry %q is not a file, a folder or a link", e.name)
		}
		f, err := root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, e.mode.Perm()&0o755|0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, e.body)
		return errors.Join(err, f.Sync(), f.Close())
	})
	for _, link := range links {
		if _, statErr := root.Stat(link); err == nil && statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
			err = fault.Corrupt("unpack %s: its link %q leads outside the folder", filepath.Base(archive), link)
		}
	}
	return err
}

// Listing maps each file in an archive to its digest, or a link to "-> TARGET".
type Listing map[string]string

// List reads an archive's listing.
func List(archive string) (Listing, error) {
	listing := Listing{}
	return listing, walk(archive, func(e entry) error {
		switch {
		case e.mode&fs.ModeSymlink != 0:
			listing[e.name] = "-> " + e.link
		case e.link != "":
			listing[e.name] = listing[path.Clean(e.link)]
		case !e.mode.IsDir():
			blob, err := verify.Stream(e.body)
			listing[e.name] = blob.Digest.String()
			return err
		}
		return nil
	})
}

// Check fails unless dir holds exactly the listed files. With extra, it may hold more.
func (l Listing) Check(dir string, extra bool) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	seen := 0
	walkErr := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		want, listed := l[name]
		if err != nil || d.IsDir() || !listed && extra {
			return err
		}
		seen++
		group.Go(func() error {
			got := ""
			if d.Type().IsRegular() {
				blob, _ := verify.File(filepath.Join(dir, name))
				got = blob.Digest.String()
			} else if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
				got = "-> " + filepath.ToSlash(target)
			}
			if !listed || got != want {
				return fault.Corrupt("%s is not what the archive holds", filepath.Join(dir, name))
			}
			return nil
		})
		return nil
	})
	if err := cmp.Or(group.Wait(), walkErr); err != nil || seen == len(l) {
		return err
	}
	return fault.Corrupt("%s lacks files that the archive holds", dir)
}
