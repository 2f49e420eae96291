package download

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/bundle"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/filelock"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/verify"
	"github.com/planton-mirror/planton-mirror/internal/wire"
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

// checkImport returns where content already is, and the records to add.
func (d *Downloader) checkImport(inv *bundle.Inventory, decisions []wire.Event, stage string) (paths map[artifact.Blob]string, fresh []artifact.Record, err error) {
	paths = map[artifact.Blob]string{}
	for _, h := range inv.Earlier {
		if f, ok := d.Lookup(h.Name); h.Required && (!ok || f.Content != h.Content || f.Check() != nil) {
			return nil, nil, h.Missing()
		} else if h.Required {
			paths[h.Content] = f.Path
		}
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

func (d *Downloader) decisionsFile() string { return d.settings.Path("decisions.json") }

// decisions returns the last word on each subject, among those that bundles brought and the given ones.
func (d *Downloader) decisions(more []wire.Event) (events []wire.Event) {
	if data, err := os.ReadFile(d.decisionsFile()); err == nil {
		_ = json.Unmarshal(data, &events) // the next bundle carries them all again
	}
	events = append(events, more...)
	slices.SortFunc(events, func(a, b wire.Event) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject), cmp.Compare(b.ID, a.ID))
	})
	return slices.CompactFunc(events, func(a, b wire.Event) bool { return a.Kind == b.Kind && a.Subject == b.Subject })
}

func blocks(decisions []wire.Event, r artifact.Record) bool {
	return slices.ContainsFunc(decisions, func(e wire.Event) bool {
		return e.Kind == wire.Block && !e.Lifted && slices.Contains(wire.Subjects(r), e.Subject)
	})
}

// obey keeps the decisions, and removes from the cache what they block.
func (d *Downloader) obey(decisions []wire.Event) error {
	data, err := json.Marshal(decisions)
	if err = cmp.Or(err, atomicfile.WriteBytes(d.decisionsFile(), 0o644, data)); err != nil {
		return err
	}
	for _, f := range d.Cached() {
		if blocks(decisions, f.Record) {
			d.Noticef("Removing %s, which is blocked", f.Name)
			err = errors.Join(err, os.Remove(f.Path+receiptSuffix), os.Remove(f.Path))
		}
	}
	return err
}

// importedLatest returns the newest full release that a site with bundles has cached.
func (d *Downloader) importedLatest(src string) (string, bool) {
	if !slices.ContainsFunc(d.decisions(nil), func(e wire.Event) bool { return e.Kind == wire.Define && e.Subject == src }) {
		return "", false
	}
	var tags []string
	for _, f := range d.Cached() {
		if f.Name.Source() == src {
			tags = append(tags, f.Name.Tag())
		}
	}
	tags = append(source.FullReleases(tags), "")
	return tags[0], tags[0] != ""
}

// blockedHere applies the blocks that bundles brought, where there is no mirror to do it.
func (d *Downloader) blockedHere(r artifact.Record) error {
	if d.mirror == nil && blocks(d.decisions(nil), r) {
		return fault.New(fault.ErrBlocked, "%s is blocked by a bundle that was imported here", r.Name)
	}
	return nil
}

// HasImported reports whether the cache was ever filled from a bundle.
func (d *Downloader) HasImported() bool { return len(d.decisions(nil)) > 0 }
