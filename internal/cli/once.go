package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Once makes it an error to give one of these flags two different values. Otherwise the last
// would win in silence, which must not happen to a flag that names an input or a destination.
// It applies to cmd and to the commands below it, wherever a flag of that name takes one string.
func Once(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		for _, flag := range []*pflag.Flag{cmd.Flags().Lookup(name), cmd.PersistentFlags().Lookup(name)} {
			if flag != nil && flag.Value.Type() == "string" {
				flag.Value = onceValue{value: flag.Value, flag: flag}
			}
		}
	}
	cmd.SetFlagErrorFunc(withoutValue)
	for _, child := range cmd.Commands() {
		Once(child, names...)
	}
}

type onceValue struct {
	value pflag.Value
	flag  *pflag.Flag
}

func (v onceValue) String() string { return v.value.String() }

func (v onceValue) Type() string { return v.value.Type() }

func (v onceValue) Set(value string) error {
	if v.flag.Changed && v.String() != "" && v.String() != value {
		return repeatError{v.flag.Name}
	}
	return v.value.Set(value)
}

type repeatError struct{ name string }

func (e repeatError) Error() string {
	return "--" + e.name + " is given twice, with different values: pass one, or run the command once for each"
}

// withoutValue drops pflag's quotation of the value, which may be a URL with a password.
func withoutValue(_ *cobra.Command, err error) error {
	if repeat, ok := errors.AsType[repeatError](err); ok {
		return repeat
	}
	return err
}
