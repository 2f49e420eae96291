package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

const (
	projectFile = "Pulumi.yaml"
	inputFile   = "stack-input.yaml"
)

// workspace is the folder in which Pulumi runs for one stack. It lasts, because
// Pulumi keeps the stack's configuration there.
type workspace struct {
	dir   string
	close func()
}

// openWorkspace takes the stack's own folder, waiting for any other run of it.
func (d *deployment) openWorkspace(ctx context.Context) (*workspace, error) {
	org := d.stack.org
	if project.SelfManaged(d.backend) {
		org = selfManagedOrg
	}
	// The hash keeps apart the same name in two backends, and names that differ only in case.
	id := verify.Bytes(fmt.Appendf(nil, "%s\n%s/%s/%s", strings.TrimRight(httpget.Redact(d.backend), "/")+endpointOf(d.backend), org, d.stack.project, d.stack.name))
	dir := d.Settings().Path("workspaces", cmp.Or(org, "default"), d.stack.project, d.stack.name+"-"+id.Digest.Hex()[:12])
	unlock, err := filelock.Lock(ctx, dir+".lock", func() { d.Noticef("Waiting for another run of the stack %s on this machine", d.stack) })
	if err != nil {
		return nil, err
	}
	w := &workspace{dir, unlock}
	os.Remove(w.inputPath()) // left by a run that was killed, or by --no-cleanup
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = d.writeProject(dir)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return w, nil
}

// endpointOf returns the parts of a backend's query that say which backend it is.
func endpointOf(backend string) string {
	u, err := url.Parse(backend)
	if err != nil {
		return backend
	}
	query := u.Query()
	return strings.Join([]string{"", query.Get("endpoint"), query.Get("storage_account"), query.Get("domain"), query.Get("profile")}, "\n")
}

func (w *workspace) inputPath() string { return filepath.Join(w.dir, inputFile) }

type goRuntime struct {
	Name    string            `yaml:"name"`
	Options map[string]string `yaml:"options"`
}

// document is one of Pulumi's files, with each value exactly as it was written.
type document map[string]yaml.Node

// readDocument returns an empty document for a missing file.
func readDocument(path string) (document, error) {
	var root yaml.Node
	text, err := os.ReadFile(path)
	if err = cmp.Or(err, yaml.Unmarshal(text, &root)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid("%s: %w", path, err)
	}
	// Keys are written in another order, so an alias could come before its anchor.
	var inline func(*yaml.Node)
	inline = func(n *yaml.Node) {
		if n.Kind == yaml.AliasNode {
			*n = *n.Alias
		}
		n.Anchor = ""
		for _, child := range n.Content {
			inline(child)
		}
	}
	doc := document{}
	if len(root.Content) == 0 {
		return doc, nil
	} else if _, err := yamldoc.ReadFile(path); err != nil { // its limits make inlining safe
		return nil, err
	}
	inline(&root)
	return doc, root.Decode(&doc)
}

// writeDocument leaves alone a file that would not change, since a write waits for the disk.
func writeDocument(path string, doc document) error {
	text, err := yaml.Marshal(doc)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err == nil && bytes.Equal(old, text) {
		return nil
	}
	return atomicfile.WriteBytes(path, 0o600, text)
}

func setKey[T any](doc document, key string, value T) error {
	var node yaml.Node
	err := node.Encode(value)
	doc[key] = node
	return err
}

// writeProject writes Pulumi.yaml: the module's own if it has one, under the
// stack's project name, and naming the binary so that plain pulumi works here too.
func (d *deployment) writeProject(dir string) error {
	if err := d.linkModule(dir); err != nil {
		return err
	}
	doc := document{}
	if d.program.Dir != "" {
		var err error
		if doc, err = readDocument(filepath.Join(d.program.Dir, projectFile)); err != nil {
			return err
		}
	}
	delete(doc, configDirKey(doc)) // Pulumi must read the workspace's copy of the stack's file, and write only there
	err := setKey(doc, "name", d.stack.project)
	if binary := d.program.Binary.Path; binary != "" {
		delete(doc, "main")
		err = cmp.Or(err, setKey(doc, "runtime", goRuntime{"go", map[string]string{"binary": binary}}))
	} else if d.program.Dir == "" {
		err = cmp.Or(err, setKey(doc, "runtime", "go")) // for operations that run no program
	}
	if err != nil {
		return err
	}
	return writeDocument(filepath.Join(dir, projectFile), doc)
}

// linkModule makes a user's program appear in the workspace, so that Pulumi's
// writes land here and not in the user's folder.
func (d *deployment) linkModule(dir string) error {
	old, err := os.ReadDir(dir)
	for _, entry := range old {
		if entry.Type()&fs.ModeSymlink != 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	if err != nil || d.program.Dir == "" {
		return err
	}
	entries, err := os.ReadDir(d.program.Dir)
	for _, entry := range entries {
		from, to := filepath.Join(d.program.Dir, entry.Name()), filepath.Join(dir, entry.Name())
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "Pulumi."), name == inputFile, d.program.Binary.Path != "":
		default:
			err = errors.Join(err, os.RemoveAll(to), os.Symlink(from, to))
		}
	}
	return err
}
