package tofu

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// leaveBackend puts a path in the workspace in the place of a local state that is not there, for tofu would
// make its folders. A plan writes no state, so that path stays as empty as the real one.
func (x *execution) leaveBackend() {
	if x.backend.IsMadeByInit() {
		x.engine.report.Noticef("If there is no state at %s, %s writes an empty one, even for a plan",
			x.backend, x.cli.Tool)
	}
	file, isLocal := x.backend.File()
	if name := os.Getenv(workspaceVariable); name != "" && name != "default" {
		file = filepath.Join(file+".d", name)
	}
	_, err := os.Stat(file)
	if isLocal && errors.Is(err, fs.ErrNotExist) {
		x.backend.Key = filepath.Join(x.workspace.Private, "none.tfstate")
	}
}
