// Package cache is planton's folder of verified files. It makes no request.
// It is safe to share between processes.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Cache keeps each file beside a receipt that says what it is.
type Cache struct {
	// Dir is the folder that it shares with the rest of planton's home.
	Dir    string
	Report report.Reporter
	Clock  *clock.Clock
}

// File is an asset's content in the cache.
type File struct {
	artifact.Record
	Path string `json:"path"`
	// Used is when it was last fetched or run, to the hour.
	Used time.Time `json:"-"`
}

// receipt is stored beside each file, and is written after it.
type receipt struct {
	Format int             `json:"format"`
	Record artifact.Record `json:"record"`
}

const (
	receiptFormat = 1
	receiptSuffix = ".record.json"
)

func (c *Cache) join(elements ...string) string {
	return filepath.Join(c.Dir, filepath.Join(elements...))
}

// Path returns where a name's content is kept. Each source has a folder of its own: tags repeat
// between sources, and upstream's CLI trusts any file that lies directly in a version's folder.
func (c *Cache) Path(name artifact.Name) string {
	area := "archives"
	if assetkind.Of(name).Runs() {
		area = "binaries"
	}
	tag := strings.ReplaceAll(name.Tag(), "/", "~")
	source := strings.Replace(name.Source(), "/", "+", 1)
	return c.join(area, tag, source, assetkind.ContentFile(name))
}

// scratchName is for the files that belong to a name but are not its content.
func scratchName(name artifact.Name) string {
	return verify.Bytes([]byte(strings.ToLower(name.String()))).Digest.Hex()[:32]
}

// IncomingDir returns the folder for a name's unfinished download. Only the holder of its lock may use it.
func (c *Cache) IncomingDir(name artifact.Name) string { return c.join("incoming", scratchName(name)) }

// lockPath names one of a name's locks. They are never removed,
// since a waiter would be left holding a file that nobody else can find.
func (c *Cache) lockPath(name artifact.Name, suffix string) string {
	return c.join("locks", scratchName(name)+suffix)
}

// The suffixes of a name's two locks.
const (
	writing = ".lock"
	inUse   = ".use"
)

// Lock waits until no other process is writing name.
func (c *Cache) Lock(ctx context.Context, name artifact.Name) (unlock func(), err error) {
	unlock, err = filelock.Lock(ctx, c.lockPath(name, writing), nil)
	if err != nil {
		return nil, fmt.Errorf("lock the cache: %w", ExplainDisk(err))
	}
	return unlock, nil
}

func readReceipt(path string) (File, bool) {
	data, err := os.ReadFile(path + receiptSuffix)
	if err != nil {
		return File{}, false
	}
	var r receipt
	if json.Unmarshal(data, &r) != nil || r.Format != receiptFormat || r.Record.Name.IsZero() {
		return File{}, false
	}
	f := File{Record: r.Record, Path: path}
	if info, err := os.Stat(path + receiptSuffix); err == nil {
		f.Used = info.ModTime()
	}
	return f, true
}

// Lookup returns what the cache says it has under name, unchecked.
func (c *Cache) Lookup(name artifact.Name) (File, bool) {
	f, ok := readReceipt(c.Path(name))
	return f, ok && f.Name == name
}

// List returns all that the cache says it has, unchecked.
func (c *Cache) List() (files []File) {
	for _, area := range []string{"binaries", "archives"} {
		receipts, _ := fs.Glob(os.DirFS(c.Dir), area+"/*/*/*"+receiptSuffix) // the pattern is well formed
		for _, match := range receipts {
			if f, ok := readReceipt(c.join(strings.TrimSuffix(match, receiptSuffix))); ok {
				files = append(files, f)
			}
		}
	}
	return files
}

// Assets returns the assets of a release that are in the cache.
func (c *Cache) Assets(source, tag string) (assets []string) {
	for _, f := range c.List() {
		if f.Name.Source() == source && f.Name.Tag() == tag {
			assets = append(assets, f.Name.Asset())
		}
	}
	return assets
}

// Check hashes the file by the quicker of its sums, and fails unless it is what was downloaded.
func (f File) Check() error { return f.checkAgainst(verify.SumsOf(f.Record)) }

// Prove is Check by SHA-256, for a caller that goes by that digest. The receipt's BLAKE3 may be only a mirror's word.
func (f File) Prove() error { return f.checkAgainst(verify.Sums{Blob: f.Content}) }

// Under returns the file with no BLAKE3 but one that a pin accepts, so that every later Check holds it to the pin.
func (f File) Under(pin lockfile.Pin) File {
	f.Blake3 = pin.Want(f.Record).Blake3
	return f
}

func (f File) checkAgainst(want verify.Sums) error {
	if err := want.CheckFile(f.Path); err != nil {
		return fault.Corrupt("%s is damaged: %w", f.Path, err)
	}
	return nil
}

// Touch notes a use, and gives back an execute bit that a CI cache has dropped.
func (c *Cache) Touch(f File) {
	if c.Clock.Since(f.Used) > time.Hour {
		_ = os.Chtimes(f.Path+receiptSuffix, time.Time{}, c.Clock.Now()) // the home may be read-only
	}
	if !assetkind.Of(f.Name).Runs() {
		return
	}
	if info, err := os.Stat(f.Path); err == nil && info.Mode()&0o100 == 0 {
		_ = os.Chmod(f.Path, 0o755) // running it reports any failure
	}
}

// Install puts into the cache what fill writes. fill returns the record of it, verified.
// The caller holds the name's lock. Nothing is synced, since every file is hashed before every use.
func (c *Cache) Install(name artifact.Name, fill func(io.Writer) (artifact.Record, error)) (File, error) {
	return c.install(name, atomicfile.NewUnsynced, fill)
}

func (c *Cache) install(
	name artifact.Name, create func(dir string) (*atomicfile.File, error),
	fill func(io.Writer) (artifact.Record, error),
) (File, error) {
	// The temporary files stand apart, so that a failed download leaves no folders in the cache.
	temp, err := create(c.IncomingDir(name))
	if err != nil {
		return File{}, ExplainDisk(err)
	}
	defer temp.Discard()
	record, err := fill(temp)
	if err != nil {
		return File{}, ExplainDisk(err)
	}
	perm := fs.FileMode(0o644)
	if assetkind.Of(name).Runs() {
		perm = 0o755
	}
	f := File{Record: record, Path: c.Path(name)}
	if err := temp.Commit(f.Path, perm); err != nil {
		return File{}, ExplainDisk(err)
	}
	note, err := create(c.IncomingDir(name))
	if err != nil {
		return File{}, ExplainDisk(err)
	}
	defer note.Discard()
	if err := json.NewEncoder(note).Encode(receipt{receiptFormat, record}); err != nil {
		return File{}, ExplainDisk(err)
	}
	return f, ExplainDisk(note.Commit(f.Path+receiptSuffix, 0o644))
}

// Remove takes a file out of the cache, its receipt first.
func (c *Cache) Remove(f File) error {
	var failures []error
	for _, path := range []string{f.Path + receiptSuffix, f.Path} {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// ExplainDisk adds the way out to an error of a disk that is full, or that cannot be written.
func ExplainDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk is full; free some space, for instance with 'planton cache prune': %w", err)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w; set PLANTON_HOME to a folder that you can write", err)
	}
	return err
}
