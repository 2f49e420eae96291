package pulumicli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// stage passes use a folder with the needed files of the official archive. No script is run.
func (f *Finder) stage(
	ctx context.Context, version string, needed tree.Filter, use func(installed.Staged, string) error,
) error {
	order, err := f.order(ctx, version)
	if err != nil {
		return err
	}
	order.Needed = needed
	dir := machine.Stage(f.Dir(version))
	defer os.RemoveAll(dir)
	staged, err := f.installer.Stage(ctx, order, dir)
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
		order.Held = append(order.Held, f.installation(other, Core).Folder.Unpacked(other))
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
		f.installer.Settle(in, staged)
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
		f.installer.Settle(in, staged)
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
