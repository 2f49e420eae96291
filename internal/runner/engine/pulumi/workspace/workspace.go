// Package workspace keeps the files that Pulumi reads for one stack: its project,
// its configuration and how its secrets are encrypted. It runs nothing.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

const (
	projectFile = "Pulumi.yaml"
	inputFile   = "stack-input.yaml"
)

// Spec says what a workspace is for.
type Spec struct {
	Stack   Stack
	Backend backend.Backend
	// Program is empty for an operation that runs none.
	Program engine.Program
	// ModuleDir is the user's own program, whose files for the stack count even if it is not run.
	ModuleDir string
}

// Workspace is the folder in which Pulumi runs for one stack.
type Workspace struct {
	Dir   string
	Close func()

	stack     Stack
	backend   backend.Backend
	moduleDir string
}

// Open takes the stack's own folder below root, which lasts because Pulumi keeps the
// stack's configuration there. If another run has it, Open calls waiting and waits.
func Open(ctx context.Context, root string, spec Spec, waiting func()) (*Workspace, error) {
	if err := machine.CheckWorkspaces(root); err != nil {
		return nil, err
	}
	dir := spec.dirBelow(root)
	unlock, err := filelock.Lock(ctx, dir+".lock", waiting)
	if err != nil {
		return nil, err
	}
	os.Remove(filepath.Join(dir, inputFile)) // left by a run that was killed, or by --no-cleanup
	return spec.fill(dir, unlock)
}

// OpenTemporary is for an operation that must not wait for the run that holds the stack's own folder.
func OpenTemporary(spec Spec) (*Workspace, error) {
	dir, err := machine.MakeTempDir()
	if err != nil {
		return nil, err
	}
	return spec.fill(dir, func() { os.RemoveAll(dir) })
}

// InputPath returns where the component's input goes.
func (w *Workspace) InputPath() string { return filepath.Join(w.Dir, inputFile) }

func (s Spec) dirBelow(root string) string {
	org := s.Stack.Org
	if s.Backend.IsSelfManaged() {
		org = selfManagedOrg
	}
	// The hash keeps apart the same name in two backends, and names that differ only in case.
	place := strings.TrimRight(s.Backend.String(), "/") + endpointOf(s.Backend.URL)
	id := verify.Bytes(fmt.Appendf(nil, "%s\n%s/%s/%s", place, org, s.Stack.Project, s.Stack.Name))
	return filepath.Join(root, cmp.Or(org, "default"), s.Stack.Project, s.Stack.Name+"-"+id.Digest.Hex()[:12])
}

// endpointOf returns the parts of a backend's query that say which backend it is.
func endpointOf(backendURL string) string {
	u, err := url.Parse(backendURL)
	if err != nil {
		return backendURL
	}
	var endpoint strings.Builder
	for _, key := range []string{"endpoint", "storage_account", "domain", "profile"} {
		endpoint.WriteString("\n" + u.Query().Get(key))
	}
	return endpoint.String()
}

// fill calls release if it fails.
func (s Spec) fill(dir string, release func()) (*Workspace, error) {
	if err := s.writeFiles(dir); err != nil {
		release()
		return nil, err
	}
	return &Workspace{Dir: dir, Close: release, stack: s.Stack, backend: s.Backend, moduleDir: s.ModuleDir}, nil
}

func (s Spec) writeFiles(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := removeLinks(dir); err != nil {
		return err
	}
	if s.Program.Dir != "" && s.Program.Binary.Path == "" {
		if err := linkModule(s.Program.Dir, dir); err != nil {
			return err
		}
	}
	project, err := s.project()
	if err != nil {
		return err
	}
	return writeDocument(filepath.Join(dir, projectFile), project)
}

type goRuntime struct {
	Name    string            `yaml:"name"`
	Options map[string]string `yaml:"options"`
}

// project returns Pulumi.yaml: the module's own if it has one, under the
// stack's project name, and naming the binary so that plain pulumi works here too.
func (s Spec) project() (doc document, err error) {
	doc = document{}
	if s.Program.Dir != "" {
		doc, err = readDocument(filepath.Join(s.Program.Dir, projectFile))
		if err != nil {
			return nil, err
		}
	}
	delete(doc, configDirKey(doc)) // Pulumi must read the workspace's copy of the stack's file, and write only there
	if err := setKey(doc, "name", s.Stack.Project); err != nil {
		return nil, err
	}
	if binary := s.Program.Binary.Path; binary != "" {
		delete(doc, "main")
		return doc, setKey(doc, "runtime", goRuntime{"go", map[string]string{"binary": binary}})
	}
	if s.Program.Dir == "" {
		return doc, setKey(doc, "runtime", "go") // for operations that run no program
	}
	return doc, nil
}

func removeLinks(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// linkModule makes a user's program appear in the workspace, so that Pulumi's
// writes land here and not in the user's folder.
func linkModule(moduleDir, dir string) error {
	entries, err := os.ReadDir(moduleDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "Pulumi.") || name == inputFile {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(moduleDir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
