package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/filelock"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/project"
	"github.com/planton-mirror/planton-mirror/internal/verify"
	"github.com/planton-mirror/planton-mirror/internal/yamldoc"
)

const (
	projectFile = "Pulumi.yaml"
	inputFile   = "stack-input.yaml"
	// knownFile says that the stack was seen to exist, which saves asking Pulumi on every run.
	knownFile = ".stack-exists"
)

// workspace is the folder in which Pulumi runs for one stack. It lasts, because
// Pulumi keeps the stack's configuration and secrets salt there.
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

// endpointOf returns the one part of a backend's query that says which backend it is.
func endpointOf(backend string) string {
	u, err := url.Parse(backend)
	if err != nil {
		return backend
	}
	return u.Query().Get("endpoint")
}

func (w *workspace) inputPath() string { return filepath.Join(w.dir, inputFile) }

func (w *workspace) known() bool {
	_, err := os.Stat(filepath.Join(w.dir, knownFile))
	return err == nil
}

func (w *workspace) setKnown(known bool) error {
	if known {
		return os.WriteFile(filepath.Join(w.dir, knownFile), nil, 0o600)
	}
	return os.RemoveAll(filepath.Join(w.dir, knownFile))
}

// writeProject writes Pulumi.yaml: the module's own if it has one, under the
// stack's project name, and naming the binary so that plain pulumi works here too.
func (d *deployment) writeProject(dir string) error {
	doc := map[string]json.RawMessage{}
	if err := d.linkModule(dir); err != nil {
		return err
	}
	if d.program.Dir != "" {
		if own, err := yamldoc.ReadFile(filepath.Join(d.program.Dir, projectFile)); err == nil {
			for _, f := range own.Fields {
				doc[f.Key] = f.Value.AppendJSON(nil)
			}
		}
	}
	doc["name"], _ = json.Marshal(d.stack.project) // strings always encode
	if binary := d.program.Binary.Path; binary != "" {
		quoted, _ := json.Marshal(binary)
		doc["runtime"] = fmt.Appendf(nil, `{"name":"go","options":{"binary":%s}}`, quoted)
		delete(doc, "main")
	} else if d.program.Dir == "" {
		doc["runtime"] = json.RawMessage(`"go"`) // for operations that run no program
	}
	text, err := json.Marshal(doc)
	if err == nil {
		text, err = yamldoc.FromJSON(text)
	}
	if old, _ := os.ReadFile(filepath.Join(dir, projectFile)); err != nil || bytes.Equal(old, text) {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(dir, projectFile), 0o600, text)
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
		case name == "Pulumi."+d.stack.name+".yaml":
			err = errors.Join(err, mergeStackConfig(from, to))
		case strings.HasPrefix(name, "Pulumi."), name == inputFile, name == knownFile, d.program.Binary.Path != "":
		default:
			err = errors.Join(err, os.RemoveAll(to), os.Symlink(from, to))
		}
	}
	return err
}

// mergeStackConfig copies the user's stack configuration, keeping the secrets
// settings that Pulumi added to the workspace's copy unless the user has their own.
func mergeStackConfig(from, to string) error {
	own, err := yamldoc.ReadFile(from)
	if err != nil {
		return err
	}
	if kept, err := yamldoc.ReadFile(to); err == nil {
		secret := func(f yamldoc.Field) bool { return strings.HasPrefix(f.Key, "encrypt") || f.Key == "secretsprovider" }
		if !slices.ContainsFunc(own.Fields, secret) {
			own.Kind, own.Fields = yamldoc.Map, append(own.Fields, slices.DeleteFunc(kept.Fields, func(f yamldoc.Field) bool { return !secret(f) })...)
		}
	}
	text, err := yamldoc.FromJSON(own.AppendJSON(nil))
	return cmp.Or(err, atomicfile.WriteBytes(to, 0o600, text))
}
