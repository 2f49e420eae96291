// Package atomicfile is the one routine that publishes a file: write a
// temporary file, sync it, rename it, sync the folder. After a crash the final
// path holds the old bytes or the new ones, never a part.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// TempPrefix starts the name of every unpublished file.
const TempPrefix = ".tmp-"

// syncStep is how much may be written before the disk is told to start on it.
const syncStep = 4 << 20

// File is a file that has no final name yet. Defer Discard after creating one.
type File struct {
	file      *os.File
	unsynced  int64
	syncing   errgroup.Group // keeps the error: the kernel reports a lost write only once
	published bool
	// durable is false for a file that its readers check, and can get again.
	durable bool
}

// New creates a temporary file in dir, which must be on the same file system
// as the path that it will get.
func New(dir string) (*File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, TempPrefix)
	if err != nil {
		return nil, err
	}
	file := &File{file: f, durable: true}
	file.syncing.SetLimit(1)
	return file, nil
}

// NewUnsynced is New for a file that its readers check, and can get again. It never waits for
// the disk. Other processes see it whole, but after a power cut it may hold anything.
func NewUnsynced(dir string) (*File, error) {
	f, err := New(dir)
	if err != nil {
		return nil, err
	}
	f.durable = false
	return f, nil
}

// Name returns the temporary path.
func (f *File) Name() string { return f.file.Name() }

// Write appends p. Syncing goes on beside it, so that Commit has little to wait for.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.unsynced += int64(n)
	if f.durable && f.unsynced >= syncStep && f.syncing.TryGo(f.file.Sync) {
		f.unsynced = 0
	}
	return n, err
}

// WriteAt overwrites what was written before.
func (f *File) WriteAt(p []byte, offset int64) (int, error) { return f.file.WriteAt(p, offset) }

// Commit publishes the bytes under path.
func (f *File) Commit(path string, perm fs.FileMode) error {
	if !f.durable {
		return f.commitUnsynced(path, perm)
	}
	if err := f.finish(perm); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := makeDir(dir); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	f.published = true
	return syncDir(dir)
}

func (f *File) commitUnsynced(path string, perm fs.FileMode) error {
	chmodErr := f.file.Chmod(perm)
	if err := errors.Join(chmodErr, f.file.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	f.published = true
	return nil
}

// finish syncs the file, and closes it whatever has failed.
func (f *File) finish(perm fs.FileMode) error {
	chmodErr := f.file.Chmod(perm)
	syncErr := f.file.Sync()
	earlierSyncErr := f.syncing.Wait()
	closeErr := f.file.Close()
	return errors.Join(chmodErr, syncErr, earlierSyncErr, closeErr)
}

// Discard removes the file unless it was committed.
func (f *File) Discard() {
	if !f.published {
		_ = f.syncing.Wait() // the bytes are not wanted
		f.file.Close()
		os.Remove(f.Name())
	}
}

// Write publishes at path whatever fill writes, unless fill fails.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	f, err := New(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := fill(f); err != nil {
		return err
	}
	return f.Commit(path, perm)
}

// WriteBytes publishes data at path.
func WriteBytes(path string, perm fs.FileMode, data []byte) error {
	return Write(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteUnsynced is WriteBytes through [NewUnsynced].
func WriteUnsynced(path string, perm fs.FileMode, data []byte) error {
	f, err := NewUnsynced(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Commit(path, perm)
}

// makeDir creates dir and its parents, syncing each new entry.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there; NTFS journals the rename
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = d.Sync()
	return errors.Join(err, d.Close())
}
