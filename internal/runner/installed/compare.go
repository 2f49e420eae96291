package installed

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// comparison holds a folder to a tree. Whatever the folder has of it is read, needed or not.
type comparison struct {
	dir    string
	files  tree.Tree
	needed tree.Filter
	// mayHaveMore allows files that the tree lacks.
	mayHaveMore bool
}

func (c comparison) check() error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	present := map[string]bool{}
	walkErr := fs.WalkDir(os.DirFS(c.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		want, listed := c.files.At(name)
		if !listed && c.mayHaveMore {
			return nil
		}
		present[name] = true
		group.Go(func() error {
			path := filepath.Join(c.dir, name)
			if !listed || !matches(path, d, want) {
				return fault.Corrupt("%s is not what the archive holds", path)
			}
			return nil
		})
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if walkErr != nil {
		return walkErr
	}
	for _, m := range c.files.Only(c.needed).Members {
		if m.Type != tree.Folder && !present[m.Path] {
			return fault.Corrupt("%s lacks files that the archive holds, such as %s", c.dir, m.Path)
		}
	}
	return nil
}

func matches(path string, d fs.DirEntry, want tree.Member) bool {
	if !d.Type().IsRegular() {
		target, err := os.Readlink(path)
		return err == nil && want.Type == tree.Link && filepath.ToSlash(target) == want.Target
	}
	if !want.IsFile() {
		return false
	}
	if want.Blake3.IsZero() { // a listing gives nothing but the SHA-256
		got, err := verify.File(path)
		return err == nil && got.Digest == want.Digest
	}
	return want.Sums().CheckFile(path) == nil
}
