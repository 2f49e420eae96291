package modules

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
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

// Read reads all of a module, so that damage shows before anything runs.
func (m *Modules) Read(program engine.Program, tool contract.Tool) (Module, error) {
	registry := tofudist.RegistryOf(tool)
	if program.Dir != "" {
		module, err := readFolder(program.Dir, registry, m.home)
		if err != nil {
			return module, fmt.Errorf("the module in %s: %w", program.Dir, err)
		}
		return module, nil
	}
	module, err := readZip(program.Module.Path, registry)
	if err != nil {
		return module, fmt.Errorf("the module %s: %w", program.Module.Name, err)
	}
	return module, nil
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

// collection gathers files, up to the limit.
type collection struct {
	from  fs.FS
	files map[string]File
	size  int64
	// home is planton's own, which may lie in a user's module.
	home fs.FileInfo
}

// add takes all that is below dir, and names it from base.
func (c *collection) add(dir, base string) error {
	return fs.WalkDir(c.from, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := fs.Stat(c.from, name)
		switch {
		case errors.Is(err, fs.ErrNotExist): // a link that leads nowhere
			return nil
		case err != nil:
			return err
		case !info.IsDir():
			return c.addFile(name, below(base, name), info)
		case !c.takes(info) && entry.IsDir():
			return fs.SkipDir
		case c.takes(info) && !entry.IsDir():
			return c.add(name, base) // a link to a folder
		}
		return nil
	})
}

// takes leaves out the folders of tools. Any other may hold files that the module reads.
func (c *collection) takes(folder fs.FileInfo) bool {
	return folder.Name() != ".terraform" && folder.Name() != ".git" && !os.SameFile(folder, c.home)
}

// isLeftOut picks state, which tofu would offer to move, and the lock file, which the workspace has its own of.
func isLeftOut(file string) bool {
	return file == tfmodule.LockFile || strings.HasPrefix(file, StateFile)
}

// StateFile is where tofu keeps the state of a module that has no backend.
const StateFile = "terraform.tfstate"

func (c *collection) addFile(name, as string, info fs.FileInfo) error {
	if _, has := c.files[as]; has || !info.Mode().IsRegular() || isLeftOut(path.Base(name)) {
		return nil
	}
	c.size += info.Size()
	if info.Size() < 0 || info.Size() > maxSize || c.size > maxSize {
		const format = "its files, with those that it reaches by ../, are over the limit of %s: move the rest away"
		return fault.Refused(format, units.Bytes(maxSize))
	}
	data, err := fs.ReadFile(c.from, name)
	c.files[as] = File{Data: data, IsProgram: info.Mode()&0o100 != 0}
	return err
}
