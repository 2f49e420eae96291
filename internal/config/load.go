package config

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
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
	// Fields are the keys of each entry of a list that only the file can set.
	Fields []Setting
}

// EnvName returns the environment variable for a key.
func EnvName(key string) string {
	return "PLANTON_MIRROR_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// Settings lists the keys of Config.
func Settings() []Setting { return Describe[Config]() }

// Describe lists the keys of a struct with yaml and doc tags.
func Describe[T any]() []Setting { return describe(reflect.TypeFor[T]()) }

func describe(t reflect.Type) (settings []Setting) {
	types := map[string]string{"string": "text", "URL": "URL", "Size": "size", "Duration": "duration", "int": "number", "bool": "boolean"}
	for f := range t.Fields() {
		s := Setting{Key: f.Tag.Get("yaml"), Default: f.Tag.Get("default"), Doc: f.Tag.Get("doc"), Secret: f.Tag.Get("secret") != "",
			Type: cmp.Or(types[f.Type.Name()], "mapping"), Repeated: f.Type.Kind() == reflect.Slice}
		if s.Repeated {
			if s.Type = "list"; f.Type.Elem().Kind() == reflect.Struct {
				s.Fields = describe(f.Type.Elem())
			}
		}
		settings = append(settings, s)
	}
	return settings
}

// Load returns the defaults, overlaid with the file if one is named, and then with overrides by key.
func Load(file string, overrides map[string]string) (*Config, error) {
	c := Defaults[Config]()
	if file != "" {
		doc, err := yamldoc.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := yamldoc.Decode(doc, c); err != nil {
			return nil, err
		}
	}
	if err := Apply(c, overrides); err != nil {
		return nil, err
	}
	if c.DataDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fault.Invalid("there is no home folder to keep data in: set --data-dir")
		}
		c.DataDir = filepath.Join(home, ".planton-mirror")
	}
	for _, name := range c.Hosted {
		c.Sources = append(c.Sources, source.Source{Name: name, Origins: []string{source.Hosted}})
	}
	// Owners and repositories have no case.
	lower := func(patterns []string) {
		for i := range patterns {
			patterns[i] = strings.ToLower(patterns[i])
		}
	}
	lower(c.Allow)
	for _, rule := range c.Rules {
		lower(rule.Source)
	}
	for _, issuer := range c.OIDC {
		lower(issuer.Sources)
	}
	return c, c.validate()
}

// Defaults returns a struct with the values of its default tags.
func Defaults[T any]() *T {
	c, defaults := new(T), map[string]string{}
	for _, s := range Describe[T]() {
		if s.Default != "" {
			defaults[s.Key] = s.Default
		}
	}
	if err := Apply(c, defaults); err != nil {
		panic(err) // a mistake in a tag
	}
	return c
}

// Apply sets a struct's fields from text, by key.
func Apply[T any](c *T, values map[string]string) error {
	settings := Describe[T]()
	for key, text := range values {
		i := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == key && s.Fields == nil })
		if i < 0 {
			return fault.Invalid("%q is not a setting that takes text", key)
		}
		if field := reflect.ValueOf(c).Elem().Field(i); settings[i].Repeated {
			var items []string
			for item := range strings.SplitSeq(text, ",") {
				if item = strings.TrimSpace(item); item != "" {
					items = append(items, item)
				}
			}
			field.Set(reflect.ValueOf(items))
		} else if err := yamldoc.SetText(field, text); err != nil {
			return fault.Invalid("%s: %w", key, err)
		}
	}
	return nil
}

// Logger returns the logger that the settings ask for.
func (c *Config) Logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // validated by Load
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
