package modules

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Module is a module's files, and what they declare.
type Module struct {
	Declared *tfmodule.Module
	// Files are by their path, with slashes. Root is the folder among them in which tofu runs.
	Files map[string]File
	Root  string
}

// File is one of a module's files.
type File struct {
	Data      []byte
	IsProgram bool
}

// maxSize bounds a module, which is held in memory. Upstream's largest has 47 KB.
const maxSize = 128 << 20

// Read reads all of a module, so that damage shows before anything runs. registry is that of the tool.
func Read(program engine.Program, registry string) (Module, error) {
	if program.Dir != "" {
		return readFolder(program.Dir, registry)
	}
	m, err := readZip(program.Module.Path, registry)
	if err != nil {
		return m, fmt.Errorf("the module %s: %w", program.Module.Name, err)
	}
	return m, nil
}

func readZip(file, registry string) (Module, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return Module{}, brokenZip(err)
	}
	defer archive.Close()
	files := &collection{from: archive, files: map[string]File{}}
	if err := files.add(".", "."); err != nil {
		return Module{}, brokenZip(err)
	}
	declared, err := tfmodule.Read(archive, ".", registry)
	return Module{Declared: declared, Files: files.files, Root: "."}, err
}

func brokenZip(cause error) error {
	if fault.Known(cause) {
		return cause
	}
	return fault.Corrupt("its zip is broken (%w), as it was published: use another release", cause)
}

// readFolder takes the local modules that the user's calls too, wherever they are.
func readFolder(dir, registry string) (Module, error) {
	abs, err := filepath.EvalSymlinks(child.Absolute(dir))
	if err != nil {
		return Module{}, fault.Invalid("--module-dir: %w", err)
	}
	top := filepath.VolumeName(abs) + string(filepath.Separator)
	root := cmp.Or(filepath.ToSlash(strings.TrimPrefix(abs, top)), ".")
	disk := os.DirFS(top)
	declared, err := tfmodule.Read(disk, root, registry)
	if err != nil {
		return Module{}, fmt.Errorf("the module in %s: %w", dir, err)
	}
	base := commonFolder(declared.Dirs)
	files := &collection{from: disk, files: map[string]File{}}
	for _, each := range declared.Dirs {
		if err := files.add(each, base); err != nil {
			return Module{}, fmt.Errorf("the module in %s: %w", dir, err)
		}
	}
	return Module{Declared: declared, Files: files.files, Root: below(base, root)}, nil
}

func commonFolder(dirs []string) string {
	common := dirs[0]
	for _, dir := range dirs {
		for common != "." && !strings.HasPrefix(dir+"/", common+"/") {
			common = path.Dir(common)
		}
	}
	return common
}

// below returns a path from a folder that holds it.
func below(base, name string) string {
	if base == "." {
		return name
	}
	return path.Join(".", strings.TrimPrefix(name, base))
}

// collection gathers files, up to the limit.
type collection struct {
	from  fs.FS
	files map[string]File
	size  int64
}

// add takes all that is below dir, and names it from base.
func (c *collection) add(dir, base string) error {
	return fs.WalkDir(c.from, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != dir && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir // tofu's own, git's or planton's
		}
		if entry.IsDir() || isLeftOut(entry.Name()) {
			return nil
		}
		return c.addFile(name, below(base, name))
	})
}

// isLeftOut picks state, which tofu would offer to move, and the lock file, which the workspace has its own of.
func isLeftOut(file string) bool {
	return file == tfmodule.LockFile || strings.HasSuffix(file, ".tfstate") || strings.HasSuffix(file, ".tfstate.backup")
}

func (c *collection) addFile(name, as string) error {
	info, err := fs.Stat(c.from, name)
	if err != nil {
		return err
	}
	if _, has := c.files[as]; has || !info.Mode().IsRegular() {
		return nil
	}
	c.size += info.Size()
	if info.Size() < 0 || info.Size() > maxSize || c.size > maxSize {
		return fault.Refused("its files are over the limit of %s: keep only the module in its folder", units.Bytes(maxSize))
	}
	data, err := fs.ReadFile(c.from, name)
	c.files[as] = File{Data: data, IsProgram: info.Mode()&0o100 != 0}
	return err
}
