// Package lockfile reads and writes planton.lock.
package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// FileName is the lock's usual name.
const FileName = "planton.lock"

const formatVersion = 1

// Lock pins everything that a set of deploys runs.
type Lock struct {
	Format     int     `yaml:"format"`
	Components []Entry `yaml:"components,omitempty"`
	Plugins    []Entry `yaml:"plugins,omitempty"`
	// Pulumi has one entry, or none.
	Pulumi []Entry `yaml:"pulumi,omitempty"`
}

// Entry is one component, plugin or CLI, at one version.
type Entry struct {
	// Name is the component, the plugin as Pulumi's cache names it, or "pulumi".
	Name   string `yaml:"name"`
	Source string `yaml:"source"`
	Tag    string `yaml:"tag"`
	// Server is a plugin's download URL, as Pulumi knows it.
	Server string `yaml:"server,omitempty"`
	Files  []File `yaml:"files"`
}

// File is an entry on one platform.
type File struct {
	// Platform is OS/ARCH, or "any" for the CLI's checksums file.
	Platform string `yaml:"platform"`
	Asset    string `yaml:"asset"`
	// Digest is the content's: for a component, the executable's.
	Digest artifact.Digest `yaml:"digest"`
}

// AnyPlatform marks a file that is the same everywhere.
const AnyPlatform = "any"

// Pin is a name and the only content that it may have.
type Pin struct {
	Name   artifact.Name   `json:"name"`
	Digest artifact.Digest `json:"digest,omitzero"`
}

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
		if on, err := platform.Parse(f.Platform); f.Platform != AnyPlatform && (err != nil || on.String() != f.Platform) {
			return fmt.Errorf("%q is not a platform such as linux/amd64", f.Platform)
		}
		if f.Digest.IsZero() || seen[f.Platform] {
			return fmt.Errorf("%s needs exactly one digest for %s", e.Name, f.Platform)
		}
		seen[f.Platform] = true
	}
	return nil
}

// On returns the entry's file for a platform.
func (e Entry) On(platform string) (Pin, bool) {
	for _, f := range e.Files {
		if name, err := artifact.NewName(e.Source, e.Tag, f.Asset); err == nil && f.Platform == platform {
			return Pin{name, f.Digest}, true
		}
	}
	return Pin{}, false
}

// Pins returns the files for the given platforms, or for all if there are none.
func (l *Lock) Pins(platforms []string) (pins []Pin) {
	for _, e := range slices.Concat(l.Components, l.Plugins, l.Pulumi) {
		for _, f := range e.Files {
			if pin, ok := e.On(f.Platform); ok && (len(platforms) == 0 || f.Platform == AnyPlatform || slices.Contains(platforms, f.Platform)) {
				pins = append(pins, pin)
			}
		}
	}
	return pins
}

// Covers fails, naming what is missing, unless every entry has a file for the platform.
func (l *Lock) Covers(platform string) error {
	for _, e := range slices.Concat(l.Components, l.Plugins, l.Pulumi) {
		if _, ok := e.On(platform); !ok {
			return fault.Refused("the lock has no %s for %s: run 'planton lock --platform %s'", e.Name, platform, platform)
		}
	}
	return nil
}

// Read loads the lock at path.
func Read(path string) (*Lock, error) {
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decode(path, doc)
}

func decode(path string, doc *yamldoc.Node) (*Lock, error) {
	if format, _ := strconv.Atoi(doc.Get("format").Text); format > formatVersion {
		return nil, fault.Invalid("%s has format %d and this program knows format %d: upgrade it", path, format, formatVersion)
	}
	l := &Lock{}
	err := yamldoc.Decode(doc, l)
	if err == nil {
		err = l.check(path)
	}
	if err != nil {
		return nil, fault.Invalid("%w\nRestore the lock from version control, or delete it and run 'planton lock'", err)
	}
	return l, nil
}

// check finds edits that would leave something unpinned without a word.
func (l *Lock) check(path string) error {
	if l.Format != formatVersion || len(l.Pulumi) > 1 {
		return fmt.Errorf("%s: a lock needs 'format: %d', and at most one Pulumi CLI", path, formatVersion)
	}
	seen := map[string]bool{}
	for i, e := range slices.Concat(l.Components, l.Plugins, l.Pulumi) {
		for _, f := range e.Files {
			component, on, _ := componentname.ParseAsset(f.Asset)
			fits := component == e.Name && on.String() == f.Platform
			if i >= len(l.Components)+len(l.Plugins) {
				on, _ := platform.Parse(f.Platform)
				archive, checksums, _ := pulumidist.CLINames(e.Tag, on)
				fits = f.Asset == archive.Asset() || f.Asset == checksums.Asset() && f.Platform == AnyPlatform
			} else if i >= len(l.Components) {
				plugin, on, _ := pulumidist.ParseArchive(f.Asset)
				fits = plugin.String() == e.Name && on.String() == f.Platform
			}
			if !fits {
				return fmt.Errorf("%s: %s is not the asset of %s on %s", path, f.Asset, e.Name, f.Platform)
			}
		}
		if e.Source != strings.ToLower(e.Source) || seen[e.Source+" "+e.Name] {
			return fmt.Errorf("%s: %s must be listed once, with its source in lower case", path, e.Name)
		}
		seen[e.Source+" "+e.Name] = true
	}
	return nil
}

// Write saves the lock, sorted, so that the same content always gives the same file.
func (l *Lock) Write(path string) error {
	l.Format = formatVersion
	for _, entries := range [][]Entry{l.Components, l.Plugins, l.Pulumi} {
		slices.SortFunc(entries, func(a, b Entry) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Source, b.Source))
		})
		for _, e := range entries {
			slices.SortFunc(e.Files, func(a, b File) int { return strings.Compare(a.Platform, b.Platform) })
		}
	}
	out := bytes.NewBufferString("# Written by 'planton lock'. Commit it, and change it by running that again.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(l), encoder.Close()); err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, 0o644, out.Bytes())
}

// Find returns the nearest lock at or above dir, looking no higher than the root of a git checkout.
func Find(dir string) (string, bool) {
	for dir, err := filepath.Abs(dir); err == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, FileName)); err == nil {
			return filepath.Join(dir, FileName), true
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	return "", false
}
