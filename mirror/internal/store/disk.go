package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Disk is a Store in a local folder, for one process at a time.
type Disk struct {
	root string
	// tree keeps Delete from pruning a folder that a Put is about to use.
	tree sync.RWMutex
}

// NewDisk opens or creates the store at root, and clears what a crash left unfinished.
func NewDisk(root string) (*Disk, error) {
	d := &Disk{root: root}
	if err := os.RemoveAll(d.tempDir()); err != nil {
		return nil, diskError(err)
	}
	if err := os.MkdirAll(d.tempDir(), 0o700); err != nil {
		return nil, diskError(err)
	}
	return d, nil
}

func (d *Disk) tempDir() string { return filepath.Join(d.root, ".tmp") }

// Path returns the file that holds an object, for sendfile.
func (d *Disk) Path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

func diskError(err error) error {
	switch {
	case err == nil || fault.Known(err):
		return err
	case atomicfile.IsFull(err):
		return fault.New(fault.ErrFull, "the store's disk is full: free some space or inodes, or run planton-mirror gc")
	}
	return fault.Unavailable("the store's disk: %w", err)
}

// Put implements Store.
func (d *Disk) Put(_ context.Context, key string, data io.ReaderAt, size int64) error {
	f, err := atomicfile.New(d.tempDir())
	if err != nil {
		return diskError(err)
	}
	defer f.Discard()
	if _, err := io.CopyN(f, io.NewSectionReader(data, 0, size), size); err != nil {
		return diskError(err)
	}
	d.tree.RLock()
	defer d.tree.RUnlock()
	return diskError(f.Commit(d.Path(key), 0o600))
}

// missing tells an absent object from an absent store, such as a lost mount.
func (d *Disk) missing(key string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return diskError(err)
	}
	if _, err := os.Stat(d.tempDir()); err != nil {
		return diskError(err)
	}
	return fault.Absent("the store has no %s", key)
}

// Get implements Store.
func (d *Disk) Get(_ context.Context, key string) (io.ReadCloser, error) {
	f, err := os.Open(d.Path(key))
	if err != nil {
		return nil, d.missing(key, err)
	}
	return f, nil
}

// Stat implements Store.
func (d *Disk) Stat(_ context.Context, key string) (Object, error) {
	info, err := os.Stat(d.Path(key))
	if err != nil {
		return Object{}, d.missing(key, err)
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

// List implements Store.
func (d *Disk) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) { d.walk(ctx, prefix, after, yield) }
}

// walk yields what is below dir, and reports whether the listing is to go on.
func (d *Disk) walk(ctx context.Context, dir, after string, yield func(Object, error) bool) bool {
	entries, err := d.readDir(ctx, dir)
	if errors.Is(err, artifact.ErrAbsent) {
		return true
	}
	if err != nil {
		return yield(Object{}, err)
	}
	for _, entry := range entries {
		key := dir + entry.Name()
		if entry.IsDir() {
			if !d.walk(ctx, key+"/", after, yield) {
				return false
			}
			continue
		}
		hidden := strings.HasPrefix(entry.Name(), ".") // such as a desktop's .DS_Store
		if hidden || key <= after {
			continue
		}
		object, err := d.Stat(ctx, key)
		if errors.Is(err, artifact.ErrAbsent) {
			continue // deleted since its folder was read
		}
		if !yield(object, err) {
			return false
		}
	}
	return true
}

func (d *Disk) readDir(ctx context.Context, dir string) ([]fs.DirEntry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(d.Path(dir))
	if err != nil {
		return nil, d.missing(dir, err)
	}
	return entries, nil
}

// Delete implements Store.
func (d *Disk) Delete(_ context.Context, key string) error {
	if err := os.Remove(d.Path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diskError(err)
	}
	d.pruneAbove(key)
	return nil
}

// pruneAbove removes the folders that a deleted key has left empty.
func (d *Disk) pruneAbove(key string) {
	d.tree.Lock()
	defer d.tree.Unlock()
	for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(d.Path(dir)); err != nil || !info.IsDir() {
			return // a link to another disk must stay
		}
		if os.Remove(d.Path(dir)) != nil { // succeeds only when it is empty
			return
		}
	}
}
