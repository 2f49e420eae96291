package sets

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// checkFlags refuses those that would give every member the same state, program or value.
func (s *Set) checkFlags() error {
	const forOne = "is for one manifest, and this is a set"
	const eachHasItsOwn = "each has its own, from its annotation or else from its env, kind and name"
	in, options := s.job.Manifest, s.job.Options
	switch {
	case options.Stack != "":
		return fault.Invalid("--stack %s: %s", forOne, eachHasItsOwn)
	case options.StateKey != "":
		return fault.Invalid("--backend-key %s: %s", forOne, eachHasItsOwn)
	case s.job.ModuleDir != "":
		return fault.Invalid("--module-dir %s: publish the program to a mirror, or deploy that manifest alone", forOne)
	case hasFlag(options.Args, "stack", "s", "state", "state-out", "out", "save-plan", "plan"):
		return fault.Invalid("an argument after -- that names a stack, a state or a saved plan %s", forOne)
	case hasFlag(options.Args, "destroy"):
		return fault.Invalid("--destroy %s: 'planton destroy' lists what goes, and on a terminal asks first", forOne)
	case len(in.Set) > 0:
		return fault.Invalid("--set %s: edit the file, or use an overlay", forOne)
	case len(in.SetEnv)+len(in.SetFile) > 0:
		return fault.Invalid("--set-env or --set-file %s: write {fromEnv: NAME} or {fromFile: PATH}", forOne)
	}
	return nil
}

// hasFlag reports whether a tool's arguments have one of the flags, with any dashes and any value.
func hasFlag(args []string, names ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		return strings.HasPrefix(arg, "-") && slices.Contains(names, name)
	})
}
