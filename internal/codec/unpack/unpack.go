// Package unpack reads archives, and makes folders of them that cannot reach outside themselves.
// It syncs nothing: what it writes is checked before it is run.
package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Extract unpacks an archive into dir, which exists, and returns its tree. After an error the caller removes dir.
func Extract(archive string, digest artifact.Digest, dir string) (tree.Tree, error) {
	// Names were checked as text. The root also stops a chain of links from leading out.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return tree.Tree{}, err
	}
	defer root.Close()

	found := members{}
	err = withFile(archive, func(f *os.File) error {
		err := walk(f, func(e entry) error {
			sums, err := create(root, e)
			if err != nil {
				return err
			}
			return found.add(e, sums)
		})
		if err != nil {
			return err
		}
		return checkLinks(root, found.tree(digest))
	})
	return found.tree(digest), err
}

func withFile(archive string, use func(*os.File) error) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := use(f); err != nil {
		return fmt.Errorf("unpack %s: %w", filepath.Base(archive), err)
	}
	return nil
}

// checkLinks follows each link, since several that each look local can lead out together.
func checkLinks(root *os.Root, t tree.Tree) error {
	for _, m := range t.Members {
		if m.Type != tree.Link {
			continue
		}
		if _, err := root.Stat(m.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fault.Corrupt("its link %q leads outside the folder", m.Path)
		}
	}
	return nil
}

func create(root *os.Root, e entry) (verify.Sums, error) {
	if e.mode.IsDir() {
		return verify.Sums{}, root.MkdirAll(e.name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(e.name), 0o755); err != nil {
		return verify.Sums{}, err
	}
	if e.isSymlink() {
		return verify.Sums{}, root.Symlink(e.link, e.name)
	}
	if e.link != "" {
		return verify.Sums{}, root.Link(e.link, e.name)
	}
	return createFile(root, e)
}

func createFile(root *os.Root, e entry) (verify.Sums, error) {
	// Writing over an earlier entry of this name would also change what is linked to that.
	if err := root.Remove(e.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return verify.Sums{}, err
	}
	const atMost, atLeast = 0o755, 0o600
	f, err := root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, (e.mode.Perm()&atMost)|atLeast)
	if err != nil {
		return verify.Sums{}, err
	}
	defer f.Close()
	sums, err := verify.Copy(f, e.body)
	if err != nil {
		return verify.Sums{}, err
	}
	return sums, f.Close()
}
