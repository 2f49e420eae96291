package serverconfig

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// EnvName returns the environment variable for a key.
func EnvName(key string) string {
	return "PLANTON_MIRROR_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// Settings lists the keys of Config.
func Settings() []setting.Setting { return setting.Describe[Config]() }

// Load returns the defaults, overlaid with the file if one is named, and then with overrides by key.
func Load(file string, overrides map[string]string) (*Config, error) {
	c := setting.Defaults[Config]()
	if file != "" {
		doc, err := yamldoc.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := yamldoc.Decode(doc, c); err != nil {
			return nil, err
		}
		hasValue := func(value *yamldoc.Node) bool { return value.Kind != yamldoc.Null }
		c.fileIsEmpty = !slices.ContainsFunc(doc.Children(), hasValue)
	}
	if err := setting.Apply(c, overrides); err != nil {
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
	c.respellSourcePatterns()
	if err := c.validate(); err != nil {
		return c, err
	}
	if err := setting.ReadSecrets(c); err != nil {
		return c, err
	}
	return c, source.ReadSecrets(c.Sources, c.Registries)
}

// FileIsEmpty reports whether Load read a file that held no setting.
func (c *Config) FileIsEmpty() bool { return c.fileIsEmpty }

// respellSourcePatterns writes them as the names of sources are: in lower case, and a provider's in two words.
func (c *Config) respellSourcePatterns() {
	respell := func(patterns []string) {
		for i := range patterns {
			patterns[i] = tofudist.SourcePattern(strings.ToLower(patterns[i]))
		}
	}
	respell(c.Allow)
	for _, rule := range c.Rules {
		respell(rule.Source)
	}
	for _, issuer := range c.OIDC {
		respell(issuer.Sources)
	}
}

// Level returns log-level.
func (c *Config) Level() slog.Level {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // validated by Load
	return level
}

// Logger returns a logger in the format that the settings ask for.
func (c *Config) Logger(w io.Writer, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// AllRegistries joins the settings that list provider registries.
func (c *Config) AllRegistries() (source.Registries, error) {
	return source.NewRegistries(string(c.RegistryURL), c.Registry, c.Registries)
}

// AllowedHosts returns the rules of allow-host.
func (c *Config) AllowedHosts() download.Allowlist {
	rules, _ := download.ParseAllowlist(c.AllowHosts) // validated by Load
	return rules
}
