package pulumi

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// writeInput leaves nothing on disk, where the system allows that, unless the user asks for it.
func (x *execution) writeInput() error {
	path := x.workspace.InputPath()
	_, remove, err := machine.SecretFile(filepath.Dir(path), filepath.Base(path), x.task.Input)
	if err != nil {
		return err
	}
	if x.task.KeepInput {
		x.undo = append(x.undo, x.keepInput)
	}
	x.undo = append(x.undo, remove)
	return nil
}

func (x *execution) keepInput() {
	path := x.workspace.InputPath()
	if err := os.WriteFile(path, x.task.Input, 0o600); err != nil {
		x.engine.report.Noticef("The input cannot be kept: %v", err)
		return
	}
	variable := contract.Channels[0].Path
	if x.task.Schema != nil {
		own, _ := x.task.Schema.InputVariable() // with none, the newest is the best guess
		variable = cmp.Or(own, variable)
	}
	const format = "Kept %s, which may hold credentials. With %s set to it, plain pulumi works in that folder"
	x.engine.report.Noticef(format, path, variable)
}
