package download

import (
	"cmp"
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
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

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
	cacheFormat   = 1
	receiptSuffix = ".record.json"
)

// path keeps each source in a folder of its own: tags repeat between sources,
// and upstream's CLI trusts any file that lies directly in a version's folder.
func (d *Downloader) path(name artifact.Name) string {
	area, file := "archives", assetkind.ContentFile(name)
	if assetkind.Of(name).Runs() {
		area = "binaries"
	}
	return d.settings.Path(area, strings.ReplaceAll(name.Tag(), "/", "~"), strings.Replace(name.Source(), "/", "+", 1), file)
}

// scratch names a file that belongs to name but is not its content. Locks are
// never removed, since a waiter would be left holding a file that nobody else can find.
func (d *Downloader) scratch(area string, name artifact.Name, suffix string) string {
	return d.settings.Path(area, verify.Bytes([]byte(strings.ToLower(name.String()))).Digest.Hex()[:32]+suffix)
}

func readReceipt(path string) (File, bool) {
	var r receipt
	data, err := os.ReadFile(path + receiptSuffix)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != cacheFormat || r.Record.Name.IsZero() {
		return File{}, false
	}
	f := File{Record: r.Record, Path: path}
	if info, err := os.Stat(path + receiptSuffix); err == nil {
		f.Used = info.ModTime()
	}
	return f, true
}

// Lookup returns what the cache says it has under name, unchecked.
func (d *Downloader) Lookup(name artifact.Name) (File, bool) {
	f, ok := readReceipt(d.path(name))
	return f, ok && f.Name == name
}

// Check hashes the file, and fails unless it is what was downloaded.
func (f File) Check() error {
	got, err := verify.File(f.Path)
	if err = cmp.Or(err, verify.Match(got, f.Content)); err != nil {
		return fault.Corrupt("%s is damaged: %w", f.Path, err)
	}
	return nil
}

// touch notes a use, and gives back an execute bit that a CI cache has dropped.
func (f File) touch() {
	if time.Since(f.Used) > time.Hour {
		_ = os.Chtimes(f.Path+receiptSuffix, time.Time{}, time.Now()) // the home may be read-only
	}
	if info, err := os.Stat(f.Path); err == nil && assetkind.Of(f.Name).Runs() && info.Mode()&0o100 == 0 {
		_ = os.Chmod(f.Path, 0o755) // running it reports any failure
	}
}

// Install puts into the cache what fill writes. fill returns the record of it, verified.
func (d *Downloader) Install(name artifact.Name, fill func(io.Writer) (artifact.Record, error)) (File, error) {
	f, perm := File{Path: d.path(name)}, fs.FileMode(0o644)
	if assetkind.Of(name).Runs() {
		perm = 0o755
	}
	// The temporary file stands apart, so that a failed download leaves no folders in the cache.
	temp, err := atomicfile.New(d.scratch("incoming", name, ""))
	if err != nil {
		return f, diskError(err)
	}
	defer temp.Discard()
	if f.Record, err = fill(temp); err == nil {
		err = temp.Commit(f.Path, perm)
	}
	if err != nil {
		return f, diskError(err)
	}
	data, err := json.Marshal(receipt{cacheFormat, f.Record})
	return f, diskError(cmp.Or(err, atomicfile.WriteBytes(f.Path+receiptSuffix, 0o644, data)))
}

func diskError(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk is full; free some space, for instance with 'planton cache prune': %w", err)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w; set PLANTON_HOME to a folder that you can write", err)
	}
	return err
}

// Cached lists the cache, unchecked.
func (d *Downloader) Cached() (files []File) {
	root := d.settings.Path()
	for _, area := range []string{"binaries", "archives"} {
		receipts, _ := fs.Glob(os.DirFS(root), area+"/*/*/*"+receiptSuffix) // the pattern is well formed
		for _, match := range receipts {
			if f, ok := readReceipt(filepath.Join(root, strings.TrimSuffix(match, receiptSuffix))); ok {
				files = append(files, f)
			}
		}
	}
	return files
}
