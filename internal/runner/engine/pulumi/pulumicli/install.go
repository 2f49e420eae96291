package pulumicli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Parts says how much of Pulumi's archive is needed.
type Parts int

const (
	// Core is all that a pre-built program needs, since planton is its language host.
	Core Parts = iota
	// Everything adds the language hosts, which are two thirds of the archive.
	Everything
)

// isCore is the filter of Core.
func isCore(name string) bool {
	file := path.Base(name)
	return !strings.HasPrefix(file, "pulumi-language-") && !strings.HasPrefix(file, "pulumi-watch")
}

func (p Parts) filter() tree.Filter {
	if p == Core {
		return isCore
	}
	return nil
}

func (f *Finder) installation(version string, parts Parts) installed.Installation {
	pin, _ := f.locked(version, platform.Host())
	archive, _, _ := pulumidist.CLINames(version, platform.Host()) // the version is known to be valid
	folder := installed.Folder{Dir: f.Dir(version), Program: pathInArchive()}
	return installed.Installation{Folder: folder, Asset: archive.Asset(), Pin: pin, Needed: parts.filter()}
}

// install makes sure of a sound copy under planton's home.
func (f *Finder) install(ctx context.Context, version string, parts Parts) (CLI, error) {
	if err := CheckVersion(version); err != nil {
		return CLI{}, err
	}
	in := f.installation(version, parts)
	if !in.IsPinned() {
		if err := f.allowUnpinned(version, platform.Host()); err != nil {
			return CLI{}, err
		}
	}
	damage, err := f.damageOf(ctx, in)
	if damage == nil || err != nil {
		return f.own(version), err
	}

	unlock, err := filelock.Lock(ctx, in.Folder.Dir+".lock", nil)
	if err != nil {
		return CLI{}, fmt.Errorf("install Pulumi %s, because %v: %w", version, damage.Error(), err)
	}
	defer unlock()
	damage, err = f.damageOf(ctx, in) // another process may have been installing it
	if damage == nil || err != nil {
		return f.own(version), err
	}
	if errors.Is(damage, errOnlyCore) {
		return f.own(version), f.complete(ctx, version, in)
	}
	if machine.Exists(in.Folder.Dir) {
		f.report.Noticef("Pulumi %s must be installed again, because %v", version, damage)
	}
	return f.own(version), f.replace(ctx, version, in)
}

// stage passes use a folder with the needed files of the official archive. No script is run.
func (f *Finder) stage(
	ctx context.Context, version string, needed tree.Filter, use func(installed.Staged, string) error,
) error {
	order, err := f.order(ctx, version)
	if err != nil {
		return err
	}
	order.Needed = needed
	dir := f.config.Path("cli", ".stage-"+version)
	defer os.RemoveAll(dir)
	staged, err := f.inspector.Stage(ctx, order, dir)
	if err != nil {
		return err
	}
	if _, ok := staged.Archive.Tree.At(pathInArchive()); !ok {
		return fault.Corrupt("%s does not hold %s", order.Pin.Name.Asset(), pathInArchive())
	}
	return use(staged, dir)
}

func (f *Finder) order(ctx context.Context, version string) (fetch.Order, error) {
	pin, err := f.Archive(ctx, version, platform.Host())
	if err != nil {
		return fetch.Order{}, err
	}
	order := fetch.Order{Pin: pin}
	if _, locked := f.locked(version, platform.Host()); !locked {
		order = fetch.Order{Pin: lockfile.Pin{Name: pin.Name}, Listed: pin.Digest}
	}
	for _, other := range f.ownVersions() {
		order.Held = append(order.Held, f.installation(other, Core).Folder.Unpacked())
	}
	return order, nil
}

func (f *Finder) replace(ctx context.Context, version string, in installed.Installation) error {
	return f.stage(ctx, version, in.Needed, func(staged installed.Staged, dir string) error {
		if err := os.RemoveAll(in.Folder.Dir); err != nil {
			return err
		}
		in.Folder.Expect()
		if err := os.Rename(dir, in.Folder.Dir); err != nil {
			return err
		}
		f.inspector.Settle(in, staged)
		f.report.Noticef("Installed Pulumi %s in %s", version, in.Folder.Dir)
		return nil
	})
}

// complete adds the language hosts to a folder from which Pulumi may be running.
func (f *Finder) complete(ctx context.Context, version string, in installed.Installation) error {
	isRest := func(name string) bool { return !isCore(name) }
	return f.stage(ctx, version, isRest, func(staged installed.Staged, dir string) error {
		if held := in.Folder.Archive(); staged.Archive.Tree.Archive != held {
			return fault.Corrupt("Pulumi %s now has other bytes than %s was installed from: delete that folder",
				version, in.Folder.Dir)
		}
		for _, m := range staged.Archive.Tree.Only(isRest).Members {
			if m.Type == tree.Folder {
				continue
			}
			if err := move(filepath.Join(dir, m.Path), filepath.Join(in.Folder.Dir, m.Path)); err != nil {
				return err
			}
		}
		staged.Partial = false
		f.inspector.Settle(in, staged)
		f.report.Noticef("Added the language hosts to Pulumi %s", version)
		return nil
	})
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// errOnlyCore is the damage of a sound CLI that lacks its language hosts, when they are needed.
var errOnlyCore = errors.New("it has no language hosts")

// damageOf reads an installed CLI, and returns why it must not run, or nil.
func (f *Finder) damageOf(ctx context.Context, in installed.Installation) (damage, err error) {
	in.Folder.RestoreModes()
	program := filepath.Join(in.Folder.Dir, in.Folder.Program)
	if !machine.Exists(program) {
		return fault.Absent("%s is missing", program), nil
	}
	lacksHosts := in.Needed == nil && in.Folder.IsPartial()
	if lacksHosts {
		in.Needed = isCore
	}
	inspect, err := f.inspector.Prepare(ctx, in, installed.Thorough)
	if err != nil {
		return nil, err
	}
	damage = inspect()
	if damage == nil && lacksHosts {
		damage = errOnlyCore
	}
	return damage, f.inspector.CheckNotBlocked(ctx, in)
}

// Diagnose reads every CLI that planton has installed. It returns, for each, nil or an error that gives the fix.
func (f *Finder) Diagnose(ctx context.Context) (results []error) {
	for _, version := range f.ownVersions() {
		in := f.installation(version, Core)
		fix := "delete " + in.Folder.Dir + ", and the next run installs it again"
		results = append(results, f.inspector.Diagnose(ctx, in, fix))
	}
	return results
}
