// Package workspace is the folder in which tofu runs for one state. It never holds that state.
package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Workspace is held by one run at a time.
type Workspace struct {
	// Dir is where tofu runs, and Private is for the files that it is only pointed to.
	Dir, Private string

	top string
	// placed are the module's files, which are there only during a run.
	placed []string
	close  func()
}

// Spec says which workspace is meant.
type Spec struct {
	Kind, Name string
	// ID tells the state from all others.
	ID string
	// Root is the folder among the module's files in which tofu runs.
	Root string
}

func (s Spec) hash() string { return verify.Bytes([]byte(s.ID + "\n" + s.Root)).Digest.Hex()[:16] }

const privateDir = "planton"

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// Open waits for a state's workspace below parent. waiting is called if another run has it.
func Open(ctx context.Context, parent string, spec Spec, waiting func()) (*Workspace, error) {
	if err := machine.CheckWorkspaces(parent); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%.40s-%s", unsafeInName.ReplaceAllString(spec.Name, "_"), spec.hash())
	top := filepath.Join(parent, spec.Kind, name)
	unlock, err := filelock.Lock(ctx, top+".lock", waiting)
	if err != nil {
		return nil, fmt.Errorf("lock the workspace: %w", cache.ExplainDisk(err))
	}
	return create(top, spec.Root, unlock)
}

// OpenTemporary returns a workspace that waits for no other run, and is gone when it is closed.
func OpenTemporary(root string) (*Workspace, error) {
	top, err := machine.MakeTempDir()
	if err != nil {
		return nil, err
	}
	return create(top, root, func() { os.RemoveAll(top) })
}

func create(top, root string, release func()) (*Workspace, error) {
	w := &Workspace{top: top, Private: filepath.Join(top, privateDir), close: release}
	w.Dir = w.path(root)
	for _, dir := range []string{w.Dir, w.Private} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			release()
			return nil, cache.ExplainDisk(err)
		}
	}
	return w, nil
}

func (w *Workspace) path(name string) string {
	return filepath.Join(w.top, "module", filepath.FromSlash(name))
}

// readByTofu are the endings of the files that tofu reads unasked.
var readByTofu = []string{".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".tfvars.json"}

// Place writes a module's files, in place of any configuration that an earlier run has left.
// What the module's resources have written beside them stays.
func (w *Workspace) Place(files map[string]modules.File) error {
	err := filepath.WalkDir(w.path("."), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == dataDir {
			return fs.SkipDir
		}
		hasEnding := func(ending string) bool { return strings.HasSuffix(path, ending) }
		if !entry.IsDir() && slices.ContainsFunc(readByTofu, hasEnding) {
			return os.Remove(path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for name, file := range files {
		if err := w.place(w.path(name), file); err != nil {
			return cache.ExplainDisk(err)
		}
	}
	return nil
}

func (w *Workspace) place(path string, file modules.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if file.IsProgram {
		mode = 0o700
	}
	w.placed = append(w.placed, path)
	return os.WriteFile(path, file.Data, mode)
}

// Override adds a file whose blocks replace the module's. tofu reads such files in order, so its name sorts last.
func (w *Workspace) Override(subject string, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	return w.place(filepath.Join(w.Dir, "zz_planton_"+subject+"_override.tf"), modules.File{Data: text})
}

// Keep leaves the module's files for the user.
func (w *Workspace) Keep() { w.placed = nil }

// Close removes the module's files, since a user's own may hold secrets, and lets the next run in.
func (w *Workspace) Close() {
	for _, path := range w.placed {
		os.Remove(path)
	}
	w.close()
}
