package download

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Import puts a bundle straight into the cache, for a site with no mirror. As on
// a mirror, nothing is visible until all of it is verified. It returns the new files.
func (d *Downloader) Import(ctx context.Context, r io.Reader, keys bundle.Keys) (added []File, err error) {
	b, err := bundle.Open(r, keys)
	if err != nil {
		return nil, err
	}
	unlock, err := filelock.Lock(ctx, d.settings.Path("locks", "import.lock"), nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stage := d.settings.Path("incoming", "import")
	defer os.RemoveAll(stage)
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(stage, 0o700)); err != nil {
		return nil, err
	}
	decisions := d.decisions(b.Events)
	paths, fresh, err := d.checkImport(b.Inventory, decisions, stage)
	if err != nil {
		return nil, err
	}
	err = b.Each(func(o bundle.Object, body io.Reader) error {
		if paths[o.Content] != "" {
			return ctx.Err()
		}
		out, err := os.Create(filepath.Join(stage, o.Content.Digest.Hex()))
		if err != nil {
			return err
		}
		var base *os.File
		err = o.Decode(out, body, func() (_ *os.File, err error) {
			base, err = os.Open(paths[o.Base])
			return base, err
		})
		if paths[o.Content] = out.Name(); base != nil {
			base.Close()
		}
		return diskError(errors.Join(err, out.Close(), ctx.Err()))
	})
	if err != nil {
		return nil, err
	}
	for _, record := range fresh {
		f, err := d.installCopy(ctx, record, paths[record.Content])
		if err != nil {
			return added, err
		}
		added = append(added, f)
	}
	return added, d.obey(decisions)
}

// findRequired returns the files that a bundle takes to be in the cache. If any is not, it names them all.
func (d *Downloader) findRequired(inv *bundle.Inventory) (map[artifact.Blob]string, error) {
	paths := map[artifact.Blob]string{}
	var gaps []error
	for _, h := range inv.Earlier {
		if !h.Required {
			continue
		}
		f, ok := d.Lookup(h.Name)
		switch {
		case !ok || f.Content != h.Content:
			gaps = append(gaps, h.Missing())
		case f.Check() != nil:
			gaps = append(gaps, h.Damaged())
		default:
			paths[h.Content] = f.Path
		}
	}
	return paths, errors.Join(gaps...)
}

// checkImport returns where content already is, and the records to add.
func (d *Downloader) checkImport(inv *bundle.Inventory, decisions []wire.Event, stage string) (paths map[artifact.Blob]string, fresh []artifact.Record, err error) {
	paths, err = d.findRequired(inv)
	if err != nil {
		return nil, nil, err
	}
	var need int64
	for _, r := range inv.Records {
		superseded := slices.ContainsFunc(decisions, func(e wire.Event) bool {
			return e.Kind == wire.Approve && e.Subject == r.Name.String() && e.Value != r.Content.Digest.String()
		})
		f, ok := d.Lookup(r.Name)
		if superseded || blocks(decisions, r) {
			continue
		} else if ok && f.Content == r.Content && f.Check() == nil {
			paths[r.Content] = f.Path
			continue
		} else if ok {
			if err := inv.CheckConflict(f.Record, r); err != nil {
				return nil, nil, err
			}
		}
		fresh, need = append(fresh, r), need+2*r.Content.Size
	}
	return paths, fresh, bundle.CheckSpace(stage, need)
}

func (d *Downloader) installCopy(ctx context.Context, r artifact.Record, path string) (File, error) {
	unlock, err := filelock.Lock(ctx, d.scratch("locks", r.Name, ".lock"), nil)
	if err != nil {
		return File{}, err
	}
	defer unlock()
	from, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer from.Close()
	return d.Install(r.Name, func(w io.Writer) (artifact.Record, error) {
		_, err := io.Copy(w, verify.Reader(from, r.Content))
		return r, err
	})
}
