package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// Prune removes the workspaces below parent that have not been used for a time.
// One that is in use stays, and so does one with a state that was not saved.
func Prune(parent string, unusedFor time.Duration) error {
	var failures []error
	found, _ := fs.Glob(os.DirFS(parent), "*/*/"+privateDir) // the pattern is well formed
	for _, match := range found {
		private := filepath.Join(parent, filepath.FromSlash(match))
		info, err := os.Stat(private) // every run writes there
		if err == nil && time.Since(info.ModTime()) >= unusedFor {
			failures = append(failures, removeUnlessNeeded(filepath.Dir(private)))
		}
	}
	return errors.Join(failures...)
}

func removeUnlessNeeded(top string) error {
	unlock, err := filelock.Try(top + ".lock")
	if unlock == nil {
		return err
	}
	defer unlock()
	hasState := false
	err = filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
		hasState = hasState || err == nil && entry.Name() == unsavedFile
		return err
	})
	if err != nil || hasState {
		return err
	}
	return os.RemoveAll(top)
}

// UnsavedStates returns [Workspace.UnsavedState] of each workspace below parent that has one.
func UnsavedStates(parent string) (files []string) {
	_ = fs.WalkDir(os.DirFS(parent), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == unsavedFile {
			files = append(files, filepath.Join(parent, filepath.FromSlash(name)))
		}
		return nil // a folder that cannot be read hides none of the others
	})
	return files
}
