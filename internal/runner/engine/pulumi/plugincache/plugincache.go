// Package plugincache works on Pulumi's own plugin cache, by Pulumi's own rules:
// a plugin is installed when its folder exists and its .partial marker does not,
// and changes happen under its .lock.
package plugincache

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Cache is the folder of plugins.
type Cache string

// Default returns the cache that the Pulumi CLI uses.
func Default() Cache { return Cache(filepath.Join(pulumicli.Home(), "plugins")) }

// Dir returns a plugin's folder.
func (c Cache) Dir(p pulumidist.Plugin) string { return filepath.Join(string(c), p.String()) }

// Folder returns a plugin's folder, for checking.
func (c Cache) Folder(p pulumidist.Plugin) installed.Folder {
	return installed.Folder{Dir: c.Dir(p), Program: "pulumi-" + p.Kind + "-" + p.Name + platform.Host().Exe()}
}

// Has reports whether a plugin is installed.
func (c Cache) Has(p pulumidist.Plugin) bool {
	info, err := os.Stat(c.Dir(p))
	return err == nil && info.IsDir() && !machine.Exists(c.Dir(p)+".partial")
}

// List returns the plugins that have a folder, finished or not.
func (c Cache) List() (plugins []pulumidist.Plugin) {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if p, ok := pulumidist.ParsePlugin(entry.Name()); ok && entry.IsDir() {
			plugins = append(plugins, p)
		}
	}
	slices.SortFunc(plugins, func(a, b pulumidist.Plugin) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), tagorder.Compare(a.Version, b.Version))
	})
	return plugins
}

// Installed returns the plugins that are finished.
func (c Cache) Installed() []pulumidist.Plugin {
	return slices.DeleteFunc(c.List(), func(p pulumidist.Plugin) bool { return !c.Has(p) })
}

// ErrNeedsPulumi means that a plugin is source code, whose dependencies only Pulumi can install.
var ErrNeedsPulumi = errors.New("the plugin is source code")

// HasSource reports whether any installed plugin is source code, which runs through a language host.
func (c Cache) HasSource() bool {
	return slices.ContainsFunc(c.Installed(), func(p pulumidist.Plugin) bool {
		return machine.Exists(filepath.Join(c.Dir(p), pulumidist.SourceMarker))
	})
}

// Steps are the caller's part in Install. Both are taken under the plugin's lock.
type Steps struct {
	// Replace installs the plugin even if it is there.
	Replace bool
	// Fill makes a folder that holds the plugin's files.
	Fill func(dir string) error
	// Placed is called when that has become the plugin's folder, and before Pulumi takes it for installed.
	Placed func()
}

// Install puts a plugin in place. If that fails, what was installed stays.
func (c Cache) Install(ctx context.Context, p pulumidist.Plugin, steps Steps) error {
	dir := c.Dir(p)
	unlock, err := filelock.Lock(ctx, dir+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	if c.Has(p) && !steps.Replace {
		return nil
	}
	stage := machine.Stage(dir)
	defer os.RemoveAll(stage)
	if err := steps.Fill(stage); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(stage, pulumidist.SourceMarker)); err == nil {
		return ErrNeedsPulumi
	}
	c.Folder(p).Forget()
	if err := c.markPartial(p); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Rename(stage, dir); err != nil {
		return err
	}
	steps.Placed()
	return os.Remove(dir + ".partial")
}

func (c Cache) markPartial(p pulumidist.Plugin) error {
	return os.WriteFile(c.Dir(p)+".partial", nil, 0o600)
}

// DisownIf marks a plugin as not installed if it is damaged, which is asked while nobody can be installing it.
func (c Cache) DisownIf(ctx context.Context, p pulumidist.Plugin, damaged func() bool) error {
	unlock, err := filelock.Lock(ctx, c.Dir(p)+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	if !c.Has(p) || !damaged() {
		return nil
	}
	if err := c.markPartial(p); err != nil {
		return err
	}
	c.Folder(p).Forget()
	return nil
}

// Remove uninstalls a plugin.
func (c Cache) Remove(ctx context.Context, p pulumidist.Plugin) error {
	dir := c.Dir(p)
	unlock, err := filelock.Lock(ctx, dir+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	// Marked first, so that a half-removed plugin is never taken for a whole one.
	if err := c.markPartial(p); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	c.Folder(p).Forget()
	os.Remove(dir + ".lastused")
	return os.Remove(dir + ".partial")
}

// Newer returns an installed, later version of a plugin.
func (c Cache) Newer(p pulumidist.Plugin) (pulumidist.Plugin, bool) {
	for _, other := range c.List() {
		same := other.Kind == p.Kind && other.Name == p.Name
		if same && semver.Compare("v"+other.Version, "v"+p.Version) > 0 && c.Has(other) {
			return other, true
		}
	}
	return p, false
}
