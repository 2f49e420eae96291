// Package installed notices accidents to an unpacked plugin or CLI: a file that
// was cut short, altered or lost, or a mode that a CI cache dropped. It is no
// defence against someone who can write the folder. A lock's digests are.
package installed

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Folder is an unpacked archive.
type Folder struct {
	Dir string
	// Program is the path in it of the executable, with slashes. A plugin that is source code lacks that file.
	Program string
}

// receipt is what a folder held when it was known to be sound.
type receipt struct {
	Format  int             `json:"format"`
	Archive artifact.Digest `json:"archive"`
	// Entries has each folder before what is in it.
	Entries []entry `json:"entries"`
}

const receiptFormat = 1

// generated are the folders that a language's package manager fills, and may change.
var generated = []string{"node_modules", "venv", ".venv", "__pycache__"}

// receiptPath is beside the folder, so that one CI cache holds both. Inside, it would fail the check against a lock.
func (f Folder) receiptPath() string {
	return filepath.Join(filepath.Dir(f.Dir), ".planton-"+filepath.Base(f.Dir)+".json")
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

func (f Folder) readReceipt() (receipt, bool) {
	data, err := os.ReadFile(f.receiptPath())
	if err != nil {
		return receipt{}, false
	}
	var r receipt
	if json.Unmarshal(data, &r) != nil || r.Format != receiptFormat {
		return receipt{}, false
	}
	leadsOut := func(e entry) bool { return !filepath.IsLocal(e.Name) }
	return r, !slices.ContainsFunc(r.Entries, leadsOut)
}

func (f Folder) writeReceipt(r receipt) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(f.receiptPath(), 0o644, data)
}

// Record notes what the folder holds, just after the archive with this digest was unpacked into it.
func (f Folder) Record(archive artifact.Digest) error {
	f.Forget()
	r := receipt{Format: receiptFormat, Archive: archive}
	err := fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() && slices.Contains(generated, d.Name()) {
			return fs.SkipDir
		}
		e, err := describe(f.path(name), name)
		r.Entries = append(r.Entries, e)
		return err
	})
	if err != nil {
		return err
	}
	return f.writeReceipt(r)
}

// Forget removes the record.
func (f Folder) Forget() { os.Remove(f.receiptPath()) }

// Archive returns the digest that was recorded, or zero.
func (f Folder) Archive() artifact.Digest {
	r, _ := f.readReceipt()
	return r.Archive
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
	// Quick reads only the files whose time has changed.
	Quick Depth = iota
	// Thorough reads them all.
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
