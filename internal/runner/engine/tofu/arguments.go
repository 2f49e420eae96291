package tofu

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// arguments are the user's own for the tool. It runs in the workspace, so their paths are made absolute.
type arguments struct {
	// flags are each one word, as -NAME or -NAME=VALUE. The tool takes none after an operand.
	flags, operands []string
	// settings are the values of -backend-config, which count as planton's own --backend-config.
	settings []string
}

// pathFlags take a path, and textFlags any other value, which may be the next argument.
var (
	pathFlags = []string{
		"var-file", "out", "state", "state-out", "backup", "generate-config-out", "target-file", "exclude-file",
		"json-into",
	}
	textFlags = []string{
		"var", "target", "exclude", "replace", "lock-timeout", "parallelism", "deprecation", "backend-config",
	}
)

// plantonFlags are those that planton's own flags add for Pulumi, and that tofu lacks.
var plantonFlags = []string{"--diff", "--force", "--show-secrets"}

func parseArguments(args []string) (parsed arguments) {
	for i := 0; i < len(args); i++ {
		if slices.Contains(plantonFlags, args[i]) {
			continue
		}
		if !strings.HasPrefix(args[i], "-") {
			parsed.operands = append(parsed.operands, anchorExisting(args[i]))
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		takesValue := slices.Contains(pathFlags, name) || slices.Contains(textFlags, name)
		if takesValue && !hasValue && i+1 < len(args) {
			i++
			value, hasValue = args[i], true
		}
		if name == "backend-config" && hasValue {
			parsed.settings = append(parsed.settings, anchorSetting(value))
			continue
		}
		parsed.flags = append(parsed.flags, flagWord(name, value, hasValue))
	}
	return parsed
}

func flagWord(name, value string, hasValue bool) string {
	if !hasValue {
		return "-" + name
	}
	if slices.Contains(pathFlags, name) && value != "-" {
		value = child.Absolute(value)
	}
	return "-" + name + "=" + value
}

// anchorExisting leaves alone what is no file, such as the id of a lock.
func anchorExisting(operand string) string {
	if !machine.Exists(operand) {
		return operand
	}
	return child.Absolute(operand)
}

func anchorSettings(settings []string) (anchored []string) {
	for _, setting := range settings {
		anchored = append(anchored, anchorSetting(setting))
	}
	return anchored
}

// anchorSetting takes a backend's NAME=VALUE, or a file of them.
func anchorSetting(setting string) string {
	if strings.Contains(setting, "=") {
		return setting
	}
	return child.Absolute(setting)
}

func (a arguments) all() []string { return slices.Concat(a.flags, a.operands) }

func (a arguments) appliesSavedPlan(op engine.Operation) bool {
	return op == engine.Apply && len(a.operands) > 0
}
