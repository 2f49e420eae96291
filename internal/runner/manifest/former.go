package manifest

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// In a set, upstream's CLI deploys with tofu a manifest that names no provisioner. This file finds the signs of that.

// FormerState returns the file in which upstream's CLI keeps the resource's state on this machine, if it was
// deployed in a set with no backend. It is empty if there is none, or nothing is left in it.
func (m *Manifest) FormerState() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	id := m.Identity()
	below := contract.SetState(id.Env, spelling.Fold(m.Kind), cmp.Or(m.Slug(), id.Name))
	state, _ := os.ReadFile(filepath.Join(home, filepath.FromSlash(below))) // there is seldom one
	if !bytes.Contains(state, []byte(`"instances"`)) {
		return ""
	}
	return filepath.Join(home, filepath.FromSlash(below))
}

// ImpliedTool returns the tool that a manifest's backend keys are for, or that has left a former state.
// It is empty if there is no such sign, or the manifest names its provisioner.
func (m *Manifest) ImpliedTool(s Steering) contract.Tool {
	switch {
	case len(s.obeyed.only(contract.Provisioner)) > 0:
		return ""
	case len(s.state.obeyed) > 0:
		return s.state.statePrefix(contract.TofuTool)
	case m.FormerState() != "":
		return contract.TofuTool
	}
	return ""
}

// NamesStack reports whether the manifest says anything of where Pulumi keeps its state.
func (s Steering) NamesStack() bool {
	return len(s.obeyed.only(stackKeys...))+len(s.obeyed.only(contract.BackendURL)) > 0
}
