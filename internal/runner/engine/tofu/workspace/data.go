package workspace

import (
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// dataDir is where tofu keeps what init has done.
const dataDir = ".terraform"

// unsavedFile is where tofu leaves a state that its backend did not take.
const unsavedFile = "errored.tfstate"

func (w *Workspace) backendFile() string { return filepath.Join(w.Dir, dataDir, "terraform.tfstate") }

func (w *Workspace) stampFile() string { return filepath.Join(w.Private, "initialised") }

// HasBackend reports whether tofu has opened the backend here.
func (w *Workspace) HasBackend() bool { return machine.Exists(w.backendFile()) }

// IsInitialised reports whether init has succeeded here with all that stamp stands for.
func (w *Workspace) IsInitialised(stamp artifact.Digest) bool {
	kept, _ := os.ReadFile(w.stampFile()) // there may be none
	return string(kept) == stamp.Hex() && w.HasBackend()
}

// NoteInitialised spares the next run its init.
func (w *Workspace) NoteInitialised(stamp artifact.Digest) {
	_ = replace(w.stampFile(), []byte(stamp.Hex())) // or it runs init again
}

// Forget undoes init, and removes the backend's settings, which tofu keeps whether or not they are secret.
func (w *Workspace) Forget() {
	os.Remove(w.stampFile())
	os.Remove(w.backendFile())
}

// UnsavedState returns the file in which tofu has left a state that its backend did not take.
func (w *Workspace) UnsavedState() (string, bool) {
	path := filepath.Join(w.Dir, unsavedFile)
	return path, machine.Exists(path)
}

func (w *Workspace) clusterFile() string { return filepath.Join(w.Private, "cluster") }

// Cluster returns the Kubernetes server to which this machine last applied the state, or nothing.
func (w *Workspace) Cluster() string {
	kept, _ := os.ReadFile(w.clusterFile()) // there may be none
	return string(kept)
}

// NoteCluster sets what Cluster returns.
func (w *Workspace) NoteCluster(server string) {
	_ = replace(w.clusterFile(), []byte(server)) // it only guards against a slip
}
