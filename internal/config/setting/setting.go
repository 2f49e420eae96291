// Package setting derives a program's keys, flags, defaults and manual from the tags of one struct.
package setting

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
)

// Setting describes one top-level key.
type Setting struct {
	Key, Default, Doc string
	// Type is what the value looks like: text, URL, size, duration, number, boolean or list.
	Type string
	// Repeated settings take a comma-separated list as text.
	Repeated bool
	// Secret settings have no flag, because command lines are public.
	Secret bool
	// Holds is the key of the secret whose file this setting names.
	Holds string
	// Restart settings keep their value when the configuration is reloaded.
	Restart bool
	// Fields are the keys of each entry of a list that only the file can set.
	Fields []Setting
}

// Describe lists the keys of a struct with yaml and doc tags.
func Describe[T any]() []Setting { return describe(reflect.TypeFor[T]()) }

func describe(t reflect.Type) (settings []Setting) {
	for f := range t.Fields() {
		if !f.IsExported() {
			continue // only last, or in an entry of a list: a setting's place is that of its field
		}
		s := Setting{
			Key:      f.Tag.Get("yaml"),
			Default:  f.Tag.Get("default"),
			Doc:      f.Tag.Get("doc"),
			Type:     typeWord(f.Type),
			Repeated: f.Type.Kind() == reflect.Slice,
			Secret:   f.Tag.Get("secret") != "",
			Holds:    f.Tag.Get("holds"),
			Restart:  f.Tag.Get("restart") != "",
		}
		if s.Repeated && f.Type.Elem().Kind() == reflect.Struct {
			s.Fields = describe(f.Type.Elem())
		}
		settings = append(settings, s)
	}
	return settings
}

// typeWords are the manual's words for Go's types, by their names.
var typeWords = map[string]string{
	"string": "text", "URL": "URL", "Size": "size", "Duration": "duration", "int": "number", "bool": "boolean",
}

func typeWord(t reflect.Type) string {
	if t.Kind() == reflect.Slice {
		return "list"
	}
	return cmp.Or(typeWords[t.Name()], "mapping")
}

// Defaults returns a struct with the values of its default tags.
func Defaults[T any]() *T {
	defaults := map[string]string{}
	for _, s := range Describe[T]() {
		if s.Default != "" {
			defaults[s.Key] = s.Default
		}
	}
	c := new(T)
	if err := Apply(c, defaults); err != nil {
		panic(err) // a mistake in a tag
	}
	return c
}

// Apply sets a struct's fields from text, by key. A secret and its file count as one, so either unsets the other.
func Apply[T any](c *T, values map[string]string) error {
	settings := Describe[T]()
	for i, s := range settings {
		if values[otherForm(settings, s.Key)] != "" {
			reflect.ValueOf(c).Elem().Field(i).SetZero()
		}
	}
	for key, text := range values {
		i := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == key && s.Fields == nil })
		if i < 0 {
			return fault.Invalid("%q is not a setting that takes text", key)
		}
		field := reflect.ValueOf(c).Elem().Field(i)
		if settings[i].Repeated {
			field.Set(reflect.ValueOf(splitList(text)))
			continue
		}
		if err := yamldoc.SetText(field, text); err != nil {
			return fault.Invalid("%s: %w", key, err)
		}
	}
	return nil
}

// splitList returns the items between commas that are not blank.
func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}
