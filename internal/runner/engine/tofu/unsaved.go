package tofu

import (
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// When its backend fails in the middle of an apply, tofu leaves the only true state in the workspace.

// checkNoUnsavedState keeps a run from going on from the older state, and from replacing that file.
func (x *execution) checkNoUnsavedState() error {
	if advice, ok := x.unsavedState(); ok {
		return fault.Refused("an earlier run could not save its state, and %s", advice)
	}
	return nil
}

func (x *execution) unsavedState() (advice string, ok bool) {
	file, ok := x.workspace.UnsavedState()
	const format = "left it in %s. Save it with '%s -chdir=%s state push errored.tfstate', and then delete that file"
	return fmt.Sprintf(format, file, pins.ShellWord(x.cli.Path), pins.ShellWord(x.workspace.Dir)), ok
}

// afterFailure has the next run start with init, in case that is what was missing.
func (x *execution) afterFailure() {
	advice, ok := x.unsavedState()
	if !ok {
		x.workspace.Forget()
		return
	}
	x.workspace.Keep()
	x.engine.report.Noticef("The state was not saved: %s %s", x.cli.Tool, advice)
}

// forgetSettings removes the user's settings for the backend from the disk, unless a state still has to be saved.
func (x *execution) forgetSettings() {
	if _, ok := x.workspace.UnsavedState(); !ok {
		x.workspace.Forget()
	}
}
