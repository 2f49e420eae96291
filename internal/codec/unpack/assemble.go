package unpack

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
)

// filesAtOnce is how many of a tree's files are written side by side.
const filesAtOnce = 4

// Filler writes a file of a tree into f, which is empty, and fails unless that is the file's bytes.
type Filler func(ctx context.Context, file tree.Member, f *os.File) error

// Assemble builds a valid tree in dir, which is empty. fill is called once for each content.
// After an error the caller removes dir.
func Assemble(ctx context.Context, t tree.Tree, dir string, fill Filler) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := makeFolders(root, t); err != nil {
		return err
	}

	filled := map[artifact.Digest]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, m := range t.Files() {
		filled[m.Digest] = m.Path
		group.Go(func() error {
			return makeFile(root, m, func(f *os.File) error { return fill(ctx, m, f) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for _, m := range t.Members {
		if err := makeRest(root, m, filled[m.Digest]); err != nil {
			return err
		}
	}
	return checkLinks(root, t)
}

func makeFolders(root *os.Root, t tree.Tree) error {
	for _, m := range t.Members {
		folder := path.Dir(m.Path)
		if m.Type == tree.Folder {
			folder = m.Path
		}
		if err := root.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// makeRest makes a member that needs no download. twin is the file that has its bytes, if it has any.
func makeRest(root *os.Root, m tree.Member, twin string) error {
	switch {
	case m.Type == tree.Folder, m.Path == twin:
		return nil
	case m.Type == tree.Link:
		return root.Symlink(m.Target, m.Path)
	}
	return makeFile(root, m, func(f *os.File) error {
		if twin == "" {
			_, err := m.Sums().Write(f, func(io.Writer) error { return nil })
			return err
		}
		_, err := m.Sums().CopyFile(f, filepath.Join(root.Name(), twin))
		return err
	})
}

func makeFile(root *os.Root, m tree.Member, fill func(*os.File) error) error {
	mode := fs.FileMode(0o644)
	if m.Type == tree.Program {
		mode = 0o755
	}
	f, err := root.OpenFile(m.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := fill(f); err != nil {
		return fmt.Errorf("%s: %w", m.Path, err)
	}
	return f.Close()
}
