package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/config/setting"
)

// SettingFlags adds a flag for each setting that can have one. The function
// that it returns gives those that were passed, by key.
func SettingFlags(flags *pflag.FlagSet, all []setting.Setting) func() map[string]string {
	var added []*pflag.Flag
	for _, s := range all {
		switch {
		case s.Secret || s.Fields != nil:
			continue
		case s.Type == "boolean":
			flags.Bool(s.Key, false, s.Doc)
		case s.Repeated:
			flags.StringSlice(s.Key, strings.FieldsFunc(s.Default, func(r rune) bool { return r == ',' }), s.Doc)
		default:
			flags.String(s.Key, s.Default, s.Doc)
		}
		added = append(added, flags.Lookup(s.Key))
	}
	return func() map[string]string {
		given := map[string]string{}
		for _, f := range added {
			if f.Changed {
				given[f.Name] = textOf(f.Value)
			}
		}
		return given
	}
}

func textOf(value pflag.Value) string {
	if list, ok := value.(pflag.SliceValue); ok {
		return strings.Join(list.GetSlice(), ",")
	}
	return value.String()
}
