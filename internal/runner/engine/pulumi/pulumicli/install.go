package pulumicli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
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
	err = f.mend(ctx, version, in, damage)
	if err != nil && errors.Is(damage, errOnlyCore) && !errors.Is(err, fault.ErrBlocked) {
		const format = "%w: %w\nTo have them beforehand, run 'planton fetch --lock --language-hosts'"
		err = fmt.Errorf(format, ErrNoLanguageHosts, err)
	}
	return f.own(version), err
}

// ErrNoLanguageHosts means that Core may still be had.
var ErrNoLanguageHosts = errors.New("the language hosts of Pulumi cannot be added")

func (f *Finder) mend(ctx context.Context, version string, in installed.Installation, damage error) error {
	unlock, err := filelock.Lock(ctx, in.Folder.Dir+".lock", nil)
	if err != nil {
		return fmt.Errorf("install Pulumi %s, because %v: %w", version, damage.Error(), err)
	}
	defer unlock()
	damage, err = f.damageOf(ctx, in) // another process may have been installing it
	if damage == nil || err != nil {
		return err
	}
	if errors.Is(damage, errOnlyCore) {
		return f.complete(ctx, version, in)
	}
	if machine.Exists(in.Folder.Dir) {
		f.report.Noticef("Pulumi %s must be installed again, because %v", version, damage)
	}
	return f.replace(ctx, version, in)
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
	inspect, err := f.installer.Prepare(ctx, in, installed.Full)
	if err != nil {
		return nil, err
	}
	damage = inspect()
	if damage == nil && lacksHosts {
		damage = errOnlyCore
	}
	err = f.installer.CheckNotBlocked(ctx, in)
	if errors.Is(err, fault.ErrBlocked) {
		os.RemoveAll(in.Folder.Dir) // so that it stays refused when the mirror is out of reach
	}
	return damage, err
}

// Diagnose reads every CLI that planton has installed. It returns, for each, nil or an error that gives the fix.
func (f *Finder) Diagnose(ctx context.Context) (results []error) {
	for _, version := range f.ownVersions() {
		in := f.installation(version, Core)
		fix := "delete " + in.Folder.Dir + ", and the next run installs it again"
		results = append(results, f.installer.Diagnose(ctx, in, fix))
	}
	return results
}
