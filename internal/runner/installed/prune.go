package installed

import (
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
)

// touch notes a use, to the hour.
func (f Folder) touch() {
	info, err := os.Stat(f.receiptPath())
	if err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Chtimes(f.receiptPath(), time.Time{}, time.Now()) // the home may be read-only
	}
}

// Describe returns an owned folder as the cache lists a file: with its archive's
// name and digest, and its own size. A folder with no record has no name.
func Describe(dir string) cache.File {
	folder := Folder{Dir: dir}
	r, _ := folder.readReceipt()
	f := cache.File{Record: artifact.Record{Name: r.Name, Content: artifact.Blob{Digest: r.Archive}}, Path: dir}
	for _, e := range r.Entries {
		f.Content.Size += e.Size
	}
	if info, err := os.Stat(folder.receiptPath()); err == nil {
		f.Used = info.ModTime()
	}
	return f
}

// Prune removes an owned folder, unless a run is using or filling it.
func Prune(dir string) (gone bool, err error) {
	for _, suffix := range []string{inUse, writing} {
		unlock, err := filelock.Try(dir + suffix)
		if unlock == nil {
			return false, err
		}
		defer unlock()
	}
	Folder{Dir: dir}.Forget()
	return true, os.RemoveAll(dir)
}
