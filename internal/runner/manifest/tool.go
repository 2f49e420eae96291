package manifest

import (
	"cmp"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Tool returns the tool that the command or else the manifest names. It is empty if neither does.
// As with upstream's CLI, a command for tofu or terraform runs any manifest. One for Pulumi runs only Pulumi's.
func (s Steering) Tool(commanded contract.Tool) (contract.Tool, error) {
	if commanded.Engine() == contract.Terraform {
		return commanded, nil
	}
	e, err := s.obeyed.get(contract.Provisioner)
	if err != nil {
		return "", err
	}
	named, ok := contract.ParseTool(e.value)
	if !ok && e.value != "" {
		return "", fault.Invalid("%s says %q, which is not pulumi, tofu or terraform", e, e.value)
	}
	if commanded == contract.PulumiTool && named.Engine() == contract.Terraform {
		return "", fault.Refused("%s says %s, and this command runs Pulumi: use 'planton %[2]s'", e, named)
	}
	for _, stray := range s.ignored.only(contract.Provisioner) {
		other, ok := contract.ParseTool(stray.value)
		if !ok || other.Engine() != named.Engine() {
			return "", s.misplaced(stray)
		}
	}
	return cmp.Or(commanded, named), nil
}

// State is what is said of where a Terraform module's state is. A field that is not said is missing.
type State map[contract.StateField]string

// ModuleFlags are what the command line says of the things that steer a Terraform module.
type ModuleFlags struct {
	Tool               contract.Tool
	Stack, KubeContext string
	State              State
}

// SteerModule is Steer for a Terraform module. Its stack only names the state, where no key does.
// The course's State has only the fields that no flag gives.
func (s Steering) SteerModule(flags ModuleFlags) (Course, error) {
	var c Course
	if err := s.checkSpelling(&c); err != nil {
		return c, err
	}
	for _, e := range s.obeyed.only(contract.Provisioner) {
		if named, _ := contract.ParseTool(e.value); named.Engine() != contract.Terraform {
			c.noticef("Running %s, as the command asks, although %s says %s", flags.Tool, e, e.value)
		}
	}
	for _, e := range s.obeyed.only(contract.BackendURL) {
		c.noticef("%s: %s is for Pulumi, and does not say where %s keeps its state", e.at, e, flags.Tool)
	}
	if err := s.steerStack(&c, flags.Stack); err != nil {
		return c, err
	}
	kubeContext, err := s.steerValue(&c, contract.KubeContext, flags.KubeContext, "")
	if err != nil {
		return c, err
	}
	c.KubeContext = kubeContext
	s.noteDoubts(&c)
	err = s.state.steerState(&c, flags)
	return c, err
}

func (s Steering) steerState(c *Course, flags ModuleFlags) error {
	// With a key missing, the deploy would start from an empty state.
	if err := errors.Join(s.misspelt...); err != nil {
		return err
	}
	prefix := s.statePrefix(flags.Tool)
	if err := s.checkOnePrefix(prefix); err != nil {
		return err
	}
	c.State = State{}
	for _, field := range contract.StateFields {
		value, err := s.steerValue(c, contract.StateKey(prefix, field), flags.State[field], "")
		if err != nil {
			return err
		}
		if value != "" && flags.State[field] == "" {
			c.State[field] = value
		}
	}
	s.noteDoubts(c)
	return nil
}

// statePrefix returns the tool whose keys count: the one that runs, unless the manifest has only the other's.
func (s Steering) statePrefix(running contract.Tool) contract.Tool {
	for _, written := range []entries{s.obeyed, s.ignored} {
		for _, tool := range []contract.Tool{running, contract.TerraformTool, contract.TofuTool} {
			if len(written.only(stateKeys(contract.StateFields, tool)...)) > 0 {
				return tool
			}
		}
	}
	return running
}

// checkOnePrefix fails if the other tool's keys say something that those of prefix do not.
func (s Steering) checkOnePrefix(prefix contract.Tool) error {
	synonyms := [][]contract.StateField{
		{contract.StateType}, {contract.StateBucket}, {contract.StateRegion}, {contract.StateEndpoint},
		{contract.StatePath, contract.StateObject},
	}
	for _, fields := range synonyms {
		written := s.obeyed.only(stateKeys(fields, contract.TofuTool, contract.TerraformTool)...)
		if len(written) > 0 && len(written.only(stateKeys(fields, prefix)...)) == 0 {
			const format = "%s: %s would not count, since the manifest's backend keys for %s do: start them all alike"
			return fault.Invalid(format, written[0].at, written[0], prefix)
		}
	}
	return nil
}

func stateKeys(fields []contract.StateField, tools ...contract.Tool) (keys []contract.Key) {
	for _, tool := range tools {
		for _, field := range fields {
			keys = append(keys, contract.StateKey(tool, field))
		}
	}
	return keys
}

func (s Steering) stateProblems(tool contract.Tool) []error {
	problems := slices.Clone(s.state.misspelt)
	for _, stray := range s.state.ignored {
		problems = append(problems, s.misplaced(stray))
	}
	obeyed := Steering{place: s.place, obeyed: s.state.obeyed}
	if err := obeyed.steerState(&Course{}, ModuleFlags{Tool: tool}); err != nil {
		problems = append(problems, err)
	}
	return problems
}
