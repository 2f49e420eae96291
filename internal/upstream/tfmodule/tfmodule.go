// Package tfmodule reads what a Terraform module declares, as tofu would, and runs none of it.
// It checks only what it reads: a module that it accepts may still be one that tofu rejects.
package tfmodule

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Module is a root module, with the local modules that it calls.
type Module struct {
	// Dirs holds the root's folder, and then that of each child, which may be outside the root's.
	Dirs []string
	// Providers is sorted. It has the children's too, and those that a block only implies.
	Providers []Requirement
	// Variables and Outputs are the root's, sorted by name.
	Variables []Variable
	Outputs   []Output
	// Configs holds the provider blocks: the root's, and then the children's.
	Configs []ProviderConfig
	// Backend is the type of the root's backend block, "cloud" for a cloud block, or empty.
	Backend string
	// BackendFile is the path of the file that has that block.
	BackendFile string
	// Resources counts the resource blocks in all of Dirs.
	Resources int

	// bodies are the root's files.
	bodies []hcl.Body
	// folders holds each of Dirs.
	folders map[string]*folder
	// values are what the root's own files of variables set.
	values hcl.Attributes
}

// Output is a value that a module gives back.
type Output struct {
	Name      string
	Sensitive bool
}

// Variable finds a variable of the root.
func (m *Module) Variable(name string) (Variable, bool) {
	i := slices.IndexFunc(m.Variables, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return Variable{}, false
	}
	return m.Variables[i], true
}

// Read reads the module in dir. defaultHost is the registry of the tool that will run it, and so also says
// whether .tofu files count. The files need not be trusted: their size and depth are bounded.
func Read(files fs.FS, dir, defaultHost string) (*Module, error) {
	r := &reader{
		files:       &boundedFiles{files: files},
		defaultHost: defaultHost,
		module:      &Module{folders: map[string]*folder{}},
		needs:       needs{},
	}
	dir = path.Clean(dir)
	root, err := r.visit(dir, nil)
	if err != nil {
		return nil, err
	}
	locked, err := readLock(r.files, dir, defaultHost)
	if err != nil {
		return nil, err
	}
	m := r.module
	m.Providers = r.needs.requirements(locked, defaultHost)
	m.Backend, m.BackendFile = root.backend, root.backendFile
	m.bodies = root.bodies
	m.Outputs = root.outputs()
	m.values, err = root.values(r.files)
	if err != nil {
		return nil, err
	}
	m.Variables = root.variables(m.values)
	return m, nil
}

// reader gathers what a module's folders have in common.
type reader struct {
	files       *boundedFiles
	defaultHost string
	module      *Module
	needs       needs
}

// visit reads a folder and those that it calls. callers are the folders through which it was reached.
func (r *reader) visit(dir string, callers []string) (*folder, error) {
	f, err := readFolder(r.files, dir, r.defaultHost)
	if err != nil {
		return nil, err
	}
	if err := r.addProviders(f); err != nil {
		return nil, err
	}
	r.module.Dirs = append(r.module.Dirs, dir)
	r.module.folders[dir] = f
	r.module.Resources += len(f.blocksOf("resource"))

	callers = append(slices.Clip(callers), dir)
	for _, call := range f.blocksOf("module") {
		child, err := childDir(dir, call)
		if err != nil {
			return nil, err
		}
		if slices.Contains(callers, child) {
			return nil, invalidAt(call.where, "the module %q leads back to %s, and so never ends", call.name(), child)
		}
		if slices.Contains(r.module.Dirs, child) {
			continue
		}
		if _, err := r.visit(child, callers); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// childDir returns the folder that a module block calls.
func childDir(dir string, call *block) (string, error) {
	source, err := call.text("source")
	if err != nil {
		return "", err
	}
	if source == "" {
		return "", invalidAt(call.where, "the module %q has no source", call.name())
	}
	source = strings.ReplaceAll(source, `\`, "/")
	if !strings.HasPrefix(source, "./") && !strings.HasPrefix(source, "../") {
		// The source is not quoted, since a URL may hold a password.
		return "", invalidAt(call.where, "the module %q has a remote source, which planton cannot pin or mirror: "+
			`vendor it, by copying it into a folder of this module and writing source = "./FOLDER"`, call.name())
	}
	child := path.Join(dir, source)
	if !fs.ValidPath(child) {
		return "", invalidAt(call.where, "the module %q is at %.200s, outside the files that this module comes with: "+
			"copy it into a folder of this module", call.name(), source)
	}
	return child, nil
}

func invalidAt(where hcl.Range, format string, args ...any) error {
	return fault.Invalid("%s:%d: %w", where.Filename, where.Start.Line, fault.Invalid(format, args...))
}

// firstError returns the first error among the diagnostics, since the rest mostly follow from it.
func firstError(file string, found hcl.Diagnostics) error {
	for _, d := range found {
		if d.Severity != hcl.DiagError {
			continue
		}
		if d.Subject == nil {
			return fault.Invalid("%s: %s: %.400s", file, d.Summary, d.Detail)
		}
		return invalidAt(*d.Subject, "%s: %.400s", d.Summary, d.Detail)
	}
	return nil
}
