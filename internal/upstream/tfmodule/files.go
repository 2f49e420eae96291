package tfmodule

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// A syntax tree takes many times the memory of its text. Upstream's modules are tens of kilobytes.
const (
	maxFileSize  = 1 << 20
	maxTotalSize = 4 << 20
	maxFiles     = 2000
)

// boundedFiles reads a module's files, and stops when they come to more than any real module has.
type boundedFiles struct {
	files       fs.FS
	count, size int
}

// list returns the sorted names in a folder, without those of folders.
func (b *boundedFiles) list(dir string) ([]string, error) {
	entries, err := fs.ReadDir(b.files, dir)
	if err != nil {
		return nil, unreadable(dir, err)
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (b *boundedFiles) parse(name string) (hcl.Body, error) {
	text, err := b.read(name)
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

func (b *boundedFiles) read(name string) ([]byte, error) {
	info, err := fs.Stat(b.files, name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fault.Invalid("the module's %s is not a plain file", name)
	}
	file, err := b.files.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	if len(text) > maxFileSize {
		return nil, fault.Invalid("the module's %s is over %d MiB: split it", name, maxFileSize>>20)
	}
	b.count++
	b.size += len(text)
	if b.count > maxFiles || b.size > maxTotalSize {
		const format = "the module is too large: planton reads at most %d files and %d MiB of configuration"
		return nil, fault.Invalid(format, maxFiles, maxTotalSize>>20)
	}
	return text, nil
}

func unreadable(name string, err error) error {
	kind := fault.Corrupt
	switch {
	case fault.Known(err):
		return err
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid):
		kind = fault.Invalid
	}
	return kind("the module's %s cannot be read: %w", name, err)
}

// configFiles picks the names that the tool loads. Overrides are applied after all the others.
func configFiles(names []string, withTofu bool) (primary, overrides []string) {
	for _, name := range names {
		withoutJSON := strings.TrimSuffix(name, ".json")
		stem, isTerraform := strings.CutSuffix(withoutJSON, ".tf")
		if isTerraform {
			twin := stem + ".tofu" + strings.TrimPrefix(name, withoutJSON)
			_, hasTwin := slices.BinarySearch(names, twin)
			if withTofu && hasTwin {
				continue
			}
		} else {
			stem = strings.TrimSuffix(withoutJSON, ".tofu")
			if !withTofu || stem == withoutJSON {
				continue
			}
		}
		switch {
		case strings.HasPrefix(name, "."):
		case stem == "override", strings.HasSuffix(stem, "_override"):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return primary, overrides
}
