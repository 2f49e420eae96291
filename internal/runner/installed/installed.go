// Package installed notices accidents to an unpacked plugin or CLI: a file that
// was cut short, altered or lost, or a mode that a CI cache dropped. It is no
// defence against someone who can write the folder. A lock's digests are.
package installed

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Folder is an unpacked archive.
type Folder struct {
	Dir string
	// Program is the path in it of the executable, with slashes. A plugin that is source code lacks that file.
	Program string
}

// RestoreModes gives back the permissions that files have lost. [Folder.Check] reports any that it cannot.
func (f Folder) RestoreModes() {
	for _, e := range f.wantedModes() {
		mode, lost := e.lostMode(f.path(e.Name))
		if lost {
			_ = os.Chmod(f.path(e.Name), mode) // see above
		}
	}
}

// CheckModes fails if a file has lost a permission.
func (f Folder) CheckModes() error {
	for _, e := range f.wantedModes() {
		mode, lost := e.lostMode(f.path(e.Name))
		if lost {
			return fault.Corrupt("%s has lost its mode, %o", f.path(e.Name), mode)
		}
	}
	return nil
}

// wantedModes returns the recorded entries. With no record, it takes every executable beside the program.
func (f Folder) wantedModes() []entry {
	r, recorded := f.readReceipt()
	if recorded {
		return r.Entries
	}
	entries := []entry{{Name: ".", Mode: fs.ModeDir | 0o700}, {Name: f.Program, Mode: 0o755}}
	dir := filepath.Dir(f.Program)
	siblings, _ := os.ReadDir(f.path(dir)) // Check reports a folder that cannot be read
	for _, sibling := range siblings {
		name := filepath.Join(dir, sibling.Name())
		if sibling.Type().IsRegular() && isExecutable(f.path(name)) {
			entries = append(entries, entry{Name: name, Mode: 0o755})
		}
	}
	return entries
}

// Depth says how much a check reads.
type Depth int

const (
	// Quick reads only the files that it has not read before, or whose time has changed.
	Quick Depth = iota
	// Full reads all that are recorded.
	Full
	// Thorough also holds a folder that something else unpacked to its archive, if that is cached.
	Thorough
)

// Check fails if the folder is damaged. Files that were added are no damage.
func (f Folder) Check(depth Depth) error {
	if err := f.CheckModes(); err != nil {
		return err
	}
	r, recorded := f.readReceipt()
	if !recorded || f.wasReplaced(r) {
		return f.checkUnrecorded()
	}
	retimed := false
	for i, e := range r.Entries {
		modified, err := e.check(f.path(e.Name), depth)
		if err != nil {
			return err
		}
		retimed = retimed || !modified.Equal(e.Modified)
		r.Entries[i].Modified = modified
	}
	if retimed {
		_ = f.writeReceipt(r) // it only spares the next run some reading, and the folder may be read-only
	}
	return nil
}

// wasReplaced reports whether somebody has put another whole program, such as their own build, in the folder.
func (f Folder) wasReplaced(r receipt) bool {
	info, err := os.Stat(f.path(f.Program))
	if err != nil {
		return false
	}
	sameSize := func(e entry) bool { return e.Name == f.Program && (e.Size == info.Size() || !e.Mode.IsRegular()) }
	return !slices.ContainsFunc(r.Entries, sameSize) && inspect(f.path(f.Program)) == whole
}

// checkUnrecorded finds what can be seen in a folder that something else unpacked.
func (f Folder) checkUnrecorded() error {
	if f.isUnfinished() {
		return fault.Corrupt("the installation of %s was cut short", f.Dir)
	}
	entries, err := os.ReadDir(f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Corrupt("%w", err)
	}
	if len(entries) == 0 {
		return fault.Corrupt("%s is empty", f.Dir)
	}
	if inspect(f.path(f.Program)) == cut {
		return fault.Corrupt("%s is cut short", f.path(f.Program))
	}
	return nil
}
