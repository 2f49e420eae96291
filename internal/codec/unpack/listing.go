package unpack

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Listing maps each file in an archive to its digest, or a link to "-> TARGET".
type Listing map[string]string

const linkMark = "-> "

// List reads an archive's listing.
func List(archive string) (Listing, error) {
	listing := Listing{}
	err := walk(archive, listing.add)
	return listing, err
}

func (l Listing) add(e entry) error {
	switch {
	case e.isSymlink():
		l[e.name] = linkMark + e.link
	case e.link != "":
		l[e.name] = l[path.Clean(e.link)]
	case !e.mode.IsDir():
		blob, err := verify.Stream(e.body)
		if err != nil {
			return err
		}
		l[e.name] = blob.Digest.String()
	}
	return nil
}

// Check fails unless dir holds exactly the listed files. With extra, it may hold more.
func (l Listing) Check(dir string, extra bool) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	seen := 0
	walkErr := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		want, listed := l[name]
		if !listed && extra {
			return nil
		}
		seen++
		group.Go(func() error {
			file := filepath.Join(dir, name)
			if !listed || describe(file, d) != want {
				return fault.Corrupt("%s is not what the archive holds", file)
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
	if seen != len(l) {
		return fault.Corrupt("%s lacks files that the archive holds", dir)
	}
	return nil
}

// describe returns what a Listing would say of a file.
func describe(file string, d fs.DirEntry) string {
	if d.Type().IsRegular() {
		blob, _ := verify.File(file) // one that cannot be read gets another digest
		return blob.Digest.String()
	}
	target, err := os.Readlink(file)
	if err != nil {
		return ""
	}
	return linkMark + filepath.ToSlash(target)
}
