// Package lockfile reads and writes planton.lock.
package lockfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// FileName is the lock's usual name.
const FileName = "planton.lock"

// Lock pins everything that a set of deploys runs.
type Lock struct {
	// Format is the one to write it in. Zero is the newest.
	Format     int     `yaml:"format"`
	Components []Entry `yaml:"components,omitempty"`
	Plugins    []Entry `yaml:"plugins,omitempty"`
	// Pulumi has one entry, or none.
	Pulumi []Entry `yaml:"pulumi,omitempty"`

	// The rest is for OpenTofu, and format 1 has none of it. Tofu has one entry, or none.
	Modules     []Entry `yaml:"-"`
	Descriptors []Entry `yaml:"-"`
	Providers   []Entry `yaml:"-"`
	Tofu        []Entry `yaml:"-"`

	// PinsDownloads says that Downloads has what the programs fetch as they deploy, even if that is nothing.
	PinsDownloads bool    `yaml:"-"`
	Downloads     []Entry `yaml:"-"`
}

// Entry is one thing that a deploy downloads, at one version.
type Entry struct {
	// Kind is set only in the file, where format 2 has it in place of sections.
	Kind string `yaml:"kind,omitempty"`
	// Name is a kind in lower case, a plugin as Pulumi's cache names it, a provider's address, "pulumi" or "tofu".
	// For a download it is the name of the chart or the file.
	Name   string `yaml:"name"`
	Source string `yaml:"source"`
	Tag    string `yaml:"tag"`
	// Server is a plugin's download URL, as Pulumi knows it.
	Server string `yaml:"server,omitempty"`
	// Tools are those that a module is pinned for. Each takes its providers from a registry of its own.
	Tools []contract.Tool `yaml:"tools,flow,omitempty"`
	// Sole marks a module whose kind had no Pulumi program when it was locked. It runs unless a manifest says pulumi.
	Sole bool `yaml:"sole,omitempty"`
	// NoSchema marks a module whose release has no descriptors for it.
	NoSchema bool `yaml:"no-schema,omitempty"`
	// Needs are the entries that any deploy of a module uses.
	Needs []Need `yaml:"needs,omitempty"`
	// URL is where a download is published. A chart also has its Version, and the Index that lists it if any does.
	URL     download.Address `yaml:"url,omitempty"`
	Index   download.Address `yaml:"index,omitempty"`
	Version string           `yaml:"version,omitempty"`
	// For are the resources that a download was pinned for.
	For   []string `yaml:"for,omitempty"`
	Files []File   `yaml:"files"`
}

// Need names another entry of the lock.
type Need struct {
	Kind string `yaml:"kind"`
	Name string `yaml:"name"`
	Tag  string `yaml:"tag"`
}

// File is an entry on one platform.
type File struct {
	// Platform is OS/ARCH, or "any".
	Platform string `yaml:"platform"`
	Asset    string `yaml:"asset"`
	// The rest describes the content: for a component, the executable. Format 1 has only the digest.
	Size   int64           `yaml:"size,omitempty"`
	Digest artifact.Digest `yaml:"digest"`
	Blake3 artifact.Blake3 `yaml:"blake3,omitempty"`
	// Tree is the digest of the list of an archive's files.
	Tree artifact.Digest `yaml:"tree,omitempty"`
	// H1 is tofu's own hash of a provider's files.
	H1 string `yaml:"h1,omitempty"`
}

// AnyPlatform marks a file that is the same everywhere.
const AnyPlatform = "any"

// Validate reports what is wrong with an entry.
func (e Entry) Validate() error {
	if e.Name == "" || len(e.Files) == 0 {
		return errors.New("an entry needs a name and files")
	}
	seen := map[string]bool{}
	for _, f := range e.Files {
		if _, err := artifact.NewName(e.Source, e.Tag, f.Asset); err != nil {
			return err
		}
		if f.Platform != AnyPlatform && !isPlatform(f.Platform) {
			return fmt.Errorf("%q is not a platform such as linux/amd64", f.Platform)
		}
		if f.Digest.IsZero() || seen[f.Platform] {
			return fmt.Errorf("%s needs exactly one digest for %s", e.Name, f.Platform)
		}
		seen[f.Platform] = true
	}
	return nil
}

// isPlatform takes only the spelling that a lock is written in.
func isPlatform(text string) bool {
	on, err := platform.Parse(text)
	return err == nil && on.String() == text
}

// On returns the entry's file for a platform.
func (e Entry) On(platform string) (Pin, bool) {
	for _, f := range e.Files {
		if name, err := artifact.NewName(e.Source, e.Tag, f.Asset); err == nil && f.Platform == platform {
			return Pin{
				Name: name, Digest: f.Digest, URL: e.URL, Index: e.Index,
				Size: f.Size, Blake3: f.Blake3, Tree: f.Tree, H1: f.H1,
			}, true
		}
	}
	return Pin{}, false
}

// Component returns the entry of a component from a source.
func (l *Lock) Component(source, name string) (Entry, bool) {
	return find(l.Components, source, name)
}

func find(entries []Entry, source, name string) (Entry, bool) {
	for _, e := range entries {
		if e.Name == name && e.Source == source {
			return e, true
		}
	}
	return Entry{}, false
}

// Plugin returns a plugin's entry. Pulumi's cache does not tell publishers apart, so neither does the lock.
func (l *Lock) Plugin(plugin pulumidist.Plugin) (Entry, bool) {
	for _, e := range l.Plugins {
		if e.Name == plugin.String() {
			return e, true
		}
	}
	return Entry{}, false
}

// PinnedPlugins returns the plugins that have an entry.
func (l *Lock) PinnedPlugins() (plugins []pulumidist.Plugin) {
	for _, e := range l.Plugins {
		plugin, _ := pulumidist.ParsePlugin(e.Name) // checked when the lock was read
		plugin.Server = e.Server
		plugins = append(plugins, plugin)
	}
	return plugins
}

// Platforms returns those for which anything is pinned.
func (l *Lock) Platforms() (platforms []platform.Platform) {
	for _, e := range slices.Concat(l.Components, l.Providers, l.Tofu) {
		for _, f := range e.Files {
			on, _ := platform.Parse(f.Platform) // checked when the lock was read
			if f.Platform != AnyPlatform && !slices.Contains(platforms, on) {
				platforms = append(platforms, on)
			}
		}
	}
	return platforms
}

func (l *Lock) entries() (all []Entry) {
	for _, s := range l.sections() {
		all = append(all, *s.entries...)
	}
	return all
}

// Pins returns the files for the given platforms, or for all if there are none.
func (l *Lock) Pins(platforms []string) (pins []Pin) {
	for _, e := range l.entries() {
		for _, f := range e.Files {
			wanted := len(platforms) == 0 || f.Platform == AnyPlatform || slices.Contains(platforms, f.Platform)
			if pin, ok := e.On(f.Platform); ok && wanted {
				pins = append(pins, pin)
			}
		}
	}
	return pins
}

// Covers fails, naming what is missing, unless every entry that depends on the platform has a file for it.
func (l *Lock) Covers(platform string) error {
	for _, e := range slices.Concat(l.Components, l.Plugins, l.Pulumi, l.Providers, l.Tofu) {
		if _, ok := e.On(platform); !ok {
			return fault.Refused("the lock has no %s for %s: run 'planton lock --platform %[2]s'", e.Name, platform)
		}
	}
	return nil
}
