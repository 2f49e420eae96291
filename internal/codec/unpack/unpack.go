// Package unpack extracts archives that cannot write outside their folder, and
// checks later that a folder still holds what its archive did.
package unpack

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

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
		if e.isSymlink() {
			links = append(links, e.name)
		}
		return create(root, e)
	})
	if err != nil {
		return err
	}
	for _, link := range links {
		if _, err := root.Stat(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fault.Corrupt("unpack %s: its link %q leads outside the folder", filepath.Base(archive), link)
		}
	}
	return nil
}

func create(root *os.Root, e entry) error {
	if e.mode.IsDir() {
		return root.MkdirAll(e.name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(e.name), 0o755); err != nil {
		return err
	}
	switch {
	case e.isSymlink():
		return root.Symlink(e.link, e.name)
	case e.link != "":
		return root.Link(e.link, e.name)
	case e.mode.IsRegular():
		return createFile(root, e)
	}
	return fault.Corrupt("its entry %q is not a file, a folder or a link", e.name)
}

func createFile(root *os.Root, e entry) error {
	const atMost, atLeast = 0o755, 0o600
	f, err := root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, (e.mode.Perm()&atMost)|atLeast)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := io.Copy(f, e.body); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}
