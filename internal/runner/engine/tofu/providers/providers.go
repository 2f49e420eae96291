// Package providers chooses a version of each provider, and keeps one verified copy of it for all workspaces.
package providers

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Providers is safe for concurrent use.
type Providers struct {
	config    *clientconfig.Config
	pins      *pins.Pins
	fetcher   *fetch.Fetcher
	installer installed.Installer
	report    report.Reporter
}

// New returns the providers of a project.
func New(p *project.Project) *Providers {
	return &Providers{
		config:    p.Config,
		pins:      p.Pins,
		fetcher:   p.Fetcher,
		installer: installed.Installer{Fetcher: p.Fetcher, Cache: p.Cache, Report: p.Report},
		report:    p.Report,
	}
}

// Installed is a provider that is ready to run.
type Installed struct {
	Package tofudist.Package
	// Constraint is the module's.
	Constraint string
	Dir        string
	// H1 is the hash of the files that were just verified. tofu checks it again before it starts them.
	H1 string
	// Release lets it be pruned.
	Release func()
}

// Root is the folder of all providers, in the layout that tofu calls an unpacked mirror.
func (p *Providers) Root() string { return p.config.TofuPath("providers") }

// Dir returns the folder of a package.
func (p *Providers) Dir(zip tofudist.Package) string {
	return filepath.Join(p.Root(), PathOf(zip))
}

// PathOf returns where an unpacked mirror has a package.
func PathOf(zip tofudist.Package) string {
	return filepath.Join(filepath.FromSlash(zip.Provider.String()), zip.Version, tofudist.Target(zip.Platform))
}

// Dirs returns the folders of all that are installed.
func (p *Providers) Dirs() []string { return p.dirsMatching("*/*/*/*/*") }

func (p *Providers) dirsMatching(pattern string) (dirs []string) {
	found, _ := fs.Glob(os.DirFS(p.Root()), pattern) // an address has no character that counts in a pattern
	for _, match := range found {
		if !strings.Contains(path.Base(match), ".") { // locks, records and stages lie beside them
			dirs = append(dirs, filepath.Join(p.Root(), filepath.FromSlash(match)))
		}
	}
	return dirs
}

// Ensure makes sure of a sound copy of a version for this machine, which the module's own lock file accepts too.
func (p *Providers) Ensure(ctx context.Context, need tfmodule.Requirement, version string) (Installed, error) {
	zip := tofudist.Package{Provider: need.Provider, Version: version, Platform: platform.Host()}
	pin, err := p.pinOf(zip)
	if err != nil {
		return Installed{}, err
	}
	release := installed.Hold(ctx, p.Dir(zip))
	files, err := p.installer.Ensure(ctx, installed.Owned{
		Label:     zip.Provider.String() + " " + version,
		Dir:       p.Dir(zip),
		Pin:       pin,
		Order:     func(context.Context) (fetch.Order, error) { return p.order(zip, pin), nil },
		IsProgram: func(path string) bool { return isProgram(zip.Provider, path) },
	})
	if err == nil {
		err = checkHashes(need, pin, files)
	}
	if err != nil {
		release()
		return Installed{}, err
	}
	return Installed{
		Package: zip, Constraint: need.Constraint, Dir: p.Dir(zip), H1: tofudist.FilesHash(files), Release: release,
	}, nil
}

// Download puts the zip for another platform into the cache.
func (p *Providers) Download(ctx context.Context, zip tofudist.Package) error {
	pin, err := p.pinOf(zip)
	if err != nil {
		return err
	}
	_, err = p.fetcher.Pinned(ctx, pin)
	return err
}

func isProgram(provider tofudist.Provider, path string) bool {
	return strings.HasPrefix(path, "terraform-provider-"+provider.Type) && !strings.Contains(path, "/")
}

func checkHashes(need tfmodule.Requirement, pin lockfile.Pin, files tree.Tree) error {
	h1 := tofudist.FilesHash(files)
	if err := pin.CheckH1(h1); err != nil {
		return err
	}
	return need.CheckHashes(h1, files.Archive)
}

// pinOf has no digest if the lock has none, and allows that.
func (p *Providers) pinOf(zip tofudist.Package) (lockfile.Pin, error) {
	entry, _ := p.pins.Lock.Provider(zip.Provider, zip.Version)
	if pin, ok := entry.On(zip.Platform.String()); ok {
		return pin, nil
	}
	what := fmt.Sprintf("%s %s for %s", zip.Provider, zip.Version, zip.Platform)
	lockFlags := fmt.Sprintf("--provider %s@%s%s", zip.Provider, zip.Version, p.pins.PlatformFlag(zip.Platform))
	if err := p.pins.AllowUnpinned(what, lockFlags); err != nil {
		return lockfile.Pin{}, err
	}
	if p.pins.HasFile() {
		p.report.Noticef("%s is not pinned by %s", what, p.pins.Path)
	}
	name, err := zip.Name()
	return lockfile.Pin{Name: name}, err
}

// order offers the other versions that are installed as bases for deltas.
func (p *Providers) order(zip tofudist.Package, pin lockfile.Pin) fetch.Order {
	order := fetch.Order{Pin: pin}
	for _, dir := range p.dirsMatching(path.Join(zip.Provider.String(), "*", tofudist.Target(zip.Platform))) {
		version := filepath.Base(filepath.Dir(dir))
		order.Held = append(order.Held, installed.Folder{Dir: dir}.Unpacked(version))
	}
	return order
}
