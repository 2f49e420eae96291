package tofu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// lockSuffix makes the key of a state's lock in S3.
const lockSuffix = ".tflock"

// States implements [engine.Keeper].
func (e *Engine) States(ctx context.Context, detail engine.Detail) (engine.Inventory, error) {
	top, err := e.backends.Top()
	if errors.Is(err, backend.ErrNone) {
		return engine.Inventory{}, fault.New(engine.ErrNoBackend, "%w", err)
	}
	if err != nil {
		return engine.Inventory{}, err
	}
	from, err := e.backends.Files(ctx, top)
	if err != nil {
		return engine.Inventory{}, err
	}
	files, err := from.List(ctx, bucket.Filter{Except: []string{".pulumi", ".terraform", ".git"}})
	if err != nil {
		return engine.Inventory{}, err
	}
	states, others := statesAmong(files)
	held := engine.Inventory{Backend: top.String(), States: states}
	if detail == engine.NamesOnly {
		return held, nil
	}
	if dir, isLocal := top.File(); isLocal && !machine.Exists(dir) {
		e.report.Noticef("There is no folder %s", dir)
	}
	if len(others) > 0 {
		e.report.Noticef("Passing over files whose names do not end in %s (%d, such as %s): "+
			"if one is a state, --backend-key reaches it", engine.KeySuffix, len(others), others[0])
	}
	err = bucket.Each(ctx, states, func(ctx context.Context, s *engine.State) error { return e.describe(ctx, from, s) })
	return held, err
}

// statesAmong also returns the keys of the files that tofu is not known to make.
func statesAmong(files []bucket.File) (states []engine.State, others []string) {
	has := map[string]bool{}
	for _, file := range files {
		has[file.Key] = true
	}
	for _, file := range files {
		locked, isLock := strings.CutSuffix(file.Key, lockSuffix)
		switch {
		case strings.HasSuffix(file.Key, engine.KeySuffix):
			isLocked := has[file.Key+lockSuffix]
			states = append(states, engine.State{Name: file.Key, Changed: file.Changed, Locked: &isLocked})
		case isLock && !has[locked] && strings.HasSuffix(locked, engine.KeySuffix): // nothing is saved yet
			states = append(states, engine.State{Name: locked, Locked: new(true)})
		case !isLock && !strings.HasSuffix(file.Key, ".backup") && !strings.HasSuffix(file.Key, ".lock.info"):
			others = append(others, file.Key)
		}
	}
	return states, others
}

// describe counts a state's resources. One that is encrypted or damaged is still listed.
func (e *Engine) describe(ctx context.Context, from bucket.Bucket, s *engine.State) error {
	if folder, isLocal := from.(bucket.Folder); isLocal {
		s.Locked = isHeld(folder.Path(s.Name))
	}
	text, err := bucket.Read(ctx, from, s.Name)
	if errors.Is(err, artifact.ErrAbsent) || err == nil && len(text) == 0 {
		s.Resources = new(0)
		return nil
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Name, err)
	}
	var state savedState
	if json.Unmarshal(text, &state) != nil || state.Version != stateVersion {
		e.report.Noticef("The resources of %s are not counted: it is encrypted, damaged or of another format", s.Name)
		return nil //nolint:nilerr // see above
	}
	s.Resources = new(len(state.deployed()))
	return nil
}
