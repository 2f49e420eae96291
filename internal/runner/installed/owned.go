package installed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Owned is a folder that only planton fills, and that holds exactly an archive's files.
type Owned struct {
	// Label names it in messages.
	Label string
	Dir   string
	// Pin is the lock's. Its digest is zero if the lock has none.
	Pin lockfile.Pin
	// Order says what to fetch. It is called only if something must be.
	Order func(context.Context) (fetch.Order, error)
	// IsProgram picks the files that must be able to run, since a zip need not say so. There must be one.
	IsProgram func(path string) bool
}

func (o Owned) installation() Installation {
	return Installation{Folder: Folder{Dir: o.Dir}, Asset: o.Pin.Name.Asset(), Pin: o.Pin}
}

// Hold keeps [Prune] away from a folder until release is called.
func Hold(ctx context.Context, dir string) (release func()) { return filelock.Share(ctx, dir+inUse) }

// The suffixes of a folder's two locks.
const (
	writing = ".lock"
	inUse   = ".use"
)

// Ensure reads every file of the folder, and fills it if it is missing or damaged. It returns what it holds.
func (i Installer) Ensure(ctx context.Context, o Owned) (tree.Tree, error) {
	files, damage, err := i.examine(ctx, o)
	if damage == nil || err != nil {
		return files, err
	}
	unlock, err := filelock.Lock(ctx, o.Dir+writing, nil)
	if err != nil {
		return tree.Tree{}, fmt.Errorf("install %s: %w", o.Label, cache.ExplainDisk(err))
	}
	defer unlock()
	files, damage, err = i.examine(ctx, o) // another process may have been installing it
	if damage == nil || err != nil {
		return files, err
	}
	if machine.Exists(o.Dir) {
		i.Report.Noticef("%s must be installed again, because %v", o.Label, damage)
	}
	return i.fill(ctx, o)
}

// examine returns what the folder should hold, and why it must not be used, or nil.
func (i Installer) examine(ctx context.Context, o Owned) (files tree.Tree, damage, err error) {
	if !machine.Exists(o.Dir) {
		return files, fault.Absent("%s is missing", o.Dir), nil
	}
	in := o.installation()
	blocked := make(chan error, 1)
	go func() { blocked <- i.CheckNotBlocked(ctx, in) }()
	in.Folder.RestoreModes()
	files, damage, err = i.compare(ctx, in)
	if err := <-blocked; err != nil {
		if errors.Is(err, fault.ErrBlocked) {
			os.RemoveAll(o.Dir) // so that it stays refused when the mirror is out of reach
		}
		return tree.Tree{}, nil, err
	}
	if damage == nil && err == nil {
		in.Folder.touch()
	}
	return files, damage, err
}

func (i Installer) compare(ctx context.Context, in Installation) (files tree.Tree, damage, err error) {
	files = in.Folder.Unpacked("").Archive.Tree
	if len(files.Members) == 0 {
		return files, fault.Corrupt("the installation of %s was cut short", in.Folder.Dir), nil
	}
	if in.IsPinned() {
		files, err = i.pinnedTree(ctx, in.Pin)
		if err != nil {
			return files, nil, err
		}
		files.Archive = in.Pin.Digest
	}
	return files, in.against(files, false)(), nil
}

// Examine reads every file of the folder, and mends nothing.
func (i Installer) Examine(ctx context.Context, dir string, pin lockfile.Pin) error {
	_, damage, err := i.compare(ctx, Owned{Dir: dir, Pin: pin}.installation())
	if err != nil {
		return fmt.Errorf("check %s: %w", dir, err)
	}
	if damage != nil {
		return fmt.Errorf("%w\nFix: delete %s, or let the next run install it again", damage, dir)
	}
	return nil
}

func (i Installer) fill(ctx context.Context, o Owned) (tree.Tree, error) {
	order, err := o.Order(ctx)
	if err != nil {
		return tree.Tree{}, err
	}
	stage := machine.Stage(o.Dir)
	defer os.RemoveAll(stage)
	staged, err := i.Stage(ctx, order, stage)
	if err != nil {
		return tree.Tree{}, err
	}
	if err := o.enablePrograms(stage, staged.Archive.Tree); err != nil {
		return tree.Tree{}, err
	}
	if err := os.RemoveAll(o.Dir); err != nil {
		return tree.Tree{}, err
	}
	in := o.installation()
	in.Folder.Expect()
	if err := os.Rename(stage, o.Dir); err != nil {
		return tree.Tree{}, err
	}
	i.Settle(in, staged)
	return staged.Archive.Tree, nil
}

func (o Owned) enablePrograms(dir string, files tree.Tree) error {
	found := false
	for _, m := range files.Members {
		if m.Type == tree.Link {
			return fault.Refused("the archive of %s holds the link %s, and should hold only files", o.Label, m.Path)
		}
		if !m.IsFile() || !o.IsProgram(m.Path) {
			continue
		}
		found = true
		if err := os.Chmod(filepath.Join(dir, filepath.FromSlash(m.Path)), 0o755); err != nil {
			return err
		}
	}
	if !found {
		return fault.Corrupt("the archive of %s does not hold its program", o.Label)
	}
	return nil
}
