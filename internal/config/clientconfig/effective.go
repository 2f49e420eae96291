package clientconfig

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
)

// Effective is one setting as it stands, fit to be shown.
type Effective struct{ Key, Value, From string }

// Effective lists every setting. Secrets and URL passwords are left out.
func (s *Config) Effective() (all []Effective) {
	for i, each := range setting.Describe[Values]() {
		var words []string
		field := reflect.ValueOf(s.Values).Field(i)
		switch {
		case field.IsZero() && each.Type != "boolean":
			words = []string{"-"}
		case each.Secret:
			words = []string{"(set)"}
		case each.Fields != nil:
			words = []string{fmt.Sprintf("%d defined", field.Len())}
		case each.Repeated:
			words = slices.Clone(field.Interface().([]string))
		default:
			words = []string{fmt.Sprint(field)}
		}
		for i, word := range words {
			if strings.Contains(word, "://") {
				words[i] = httpget.Redact(word)
			}
		}
		all = append(all, Effective{each.Key, strings.Join(words, ","), cmp.Or(s.From[each.Key], "default")})
	}
	return all
}
