package tofu

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// findLock gives tofu the ID of the lock to release, if the user has not.
func (x *execution) findLock(ctx context.Context) error {
	if x.task.Operation != engine.Cancel {
		return nil
	}
	hasWorkspace := os.Getenv(workspaceVariable) != ""
	if file, isLocal := x.backend.File(); isLocal && !hasWorkspace {
		return x.explainLocalLock(file)
	}
	if len(x.args.operands) > 0 {
		return nil
	}
	if !x.backend.IsReadable() || hasWorkspace {
		return fault.Invalid("planton cannot read the lock of %s: add the ID that %s printed under Lock Info",
			x.backend, x.task.Ref.Tool)
	}
	top, name := x.backend.Split()
	from, err := x.engine.backends.Files(ctx, top)
	if err != nil {
		return err
	}
	text, err := bucket.Read(ctx, from, name+lockSuffix)
	if errors.Is(err, artifact.ErrAbsent) {
		return x.explainNoLock(from.Open(ctx, name))
	}
	if err != nil {
		return err
	}
	var lock struct{ ID, Who, Created string }
	if json.Unmarshal(text, &lock) != nil || lock.ID == "" || strings.HasPrefix(lock.ID, "-") {
		return fault.Corrupt("%s%s has no lock's ID in it: delete that file", x.backend, lockSuffix)
	}
	x.engine.report.Noticef("Releasing the lock %s, which %s took at %s", lock.ID, lock.Who, lock.Created)
	x.args.operands = []string{lock.ID}
	return nil
}

// explainNoLock takes the result of opening the state itself.
func (x *execution) explainNoLock(state io.Closer, err error) error {
	if errors.Is(err, artifact.ErrAbsent) {
		return x.noState()
	}
	if err != nil {
		return err
	}
	state.Close()
	return x.notLocked()
}

// explainLocalLock always fails: the system releases such a lock when its process ends, and nothing else can.
func (x *execution) explainLocalLock(file string) error {
	if !machine.Exists(file) {
		return x.noState()
	}
	if held := isHeld(file); held != nil && !*held {
		return x.notLocked()
	}
	return fault.Refused("the lock of %s lasts only as long as the process that took it: end that, or wait", file)
}

func (x *execution) notLocked() error {
	return fault.New(engine.ErrNotLocked, "%s is not locked", x.backend)
}
