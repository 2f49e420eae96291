package workspace

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Flags are those of Pulumi's arguments that bear on encryption, and the rest.
type Flags struct {
	secretsProvider string
	configFile      string
	Rest            []string
}

// ParseFlags takes --secrets-provider out of the arguments because plan may
// create a stack, and 'pulumi preview' has no such flag.
func ParseFlags(args []string) (Flags, error) {
	var flags Flags
	values := map[string]*string{"--secrets-provider": &flags.secretsProvider, "--config-file": &flags.configFile}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		target := values[name]
		switch {
		case target == nil:
			flags.Rest = append(flags.Rest, args[i])
		case joined:
			*target = value
		case i+1 == len(args):
			return Flags{}, fault.Invalid("%s has no value: give it one, or drop it", name)
		default:
			i++
			*target = args[i]
		}
	}
	if flags.secretsProvider == defaultProvider {
		flags.secretsProvider = ""
	}
	return flags, nil
}

// Args returns the user's arguments as Pulumi must get them, once the stack's encryption has been adopted.
func (w *Workspace) Args(flags Flags) []string {
	if flags.configFile == "" {
		return flags.Rest
	}
	return append(slices.Clone(flags.Rest), "--config-file", w.configCopyPath(flags))
}
