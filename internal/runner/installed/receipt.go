package installed

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// receipt is what a folder held when it was known to be sound.
type receipt struct {
	Format  int             `json:"format"`
	Name    artifact.Name   `json:"name,omitzero"`
	Archive artifact.Digest `json:"archive"`
	// Partial says that some of the archive was left out.
	Partial bool `json:"partial,omitzero"`
	// Entries has each folder before what is in it.
	Entries []entry `json:"entries"`
}

const receiptFormat = 2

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
	return atomicfile.WriteUnsynced(f.receiptPath(), 0o644, data)
}

// Expect empties the record, before files that are not yet on the disk are put in the folder.
// A power cut can do the same to any record. Either way, the folder counts as damaged until Record.
func (f Folder) Expect() {
	_ = os.WriteFile(f.receiptPath(), nil, 0o644) // Record reports a place that cannot be written
}

func (f Folder) isUnfinished() bool {
	data, err := os.ReadFile(f.receiptPath())
	return err == nil && len(bytes.Trim(data, "\x00")) == 0
}

// Record notes what the folder holds, just after an archive was unpacked into it. Files in its tree are not read.
func (f Folder) Record(archive deltabase.Archive, partial bool) error {
	r := receipt{
		Format: receiptFormat, Name: archive.Record.Name, Archive: archive.Record.Content.Digest, Partial: partial,
	}
	byPulumi := len(archive.Tree.Members) == 0
	err := fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() && byPulumi && slices.Contains(generated, d.Name()) {
			return fs.SkipDir
		}
		e, err := describe(f.path(name), name, archive.Tree)
		r.Entries = append(r.Entries, e)
		return err
	})
	if err == nil {
		err = f.writeReceipt(r)
	}
	if err != nil && !byPulumi {
		f.Expect()
	}
	return err
}

// Forget removes the record.
func (f Folder) Forget() { os.Remove(f.receiptPath()) }

// Archive returns the digest that was recorded, or zero.
func (f Folder) Archive() artifact.Digest {
	r, _ := f.readReceipt()
	return r.Archive
}

// IsPartial reports whether some of the archive was left out.
func (f Folder) IsPartial() bool {
	r, _ := f.readReceipt()
	return r.Partial
}

// Unpacked returns the folder of a version as a base for deltas, unchecked.
func (f Folder) Unpacked(tag string) fetch.Unpacked {
	r, recorded := f.readReceipt()
	if !recorded {
		return fetch.Unpacked{Dir: f.Dir, Tag: tag}
	}
	files := tree.Tree{Archive: r.Archive}
	for _, e := range r.Entries {
		if !e.Digest.IsZero() {
			m := tree.Member{Path: e.Name, Type: tree.File, Size: e.Size, Digest: e.Digest, Blake3: e.Blake3}
			files.Members = append(files.Members, m)
		}
	}
	slices.SortFunc(files.Members, func(a, b tree.Member) int { return strings.Compare(a.Path, b.Path) })
	record := artifact.Record{Name: r.Name, Content: artifact.Blob{Digest: r.Archive}}
	return fetch.Unpacked{Dir: f.Dir, Tag: tag, Archive: deltabase.Archive{Record: record, Tree: files}}
}
