package cache

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/ruling"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Import puts a bundle straight into the cache, for a site with no mirror. As on
// a mirror, nothing is visible until all of it is verified. It returns the new files.
func (c *Cache) Import(ctx context.Context, r io.Reader, keys bundle.Keys) (added []File, err error) {
	b, err := bundle.Open(r, keys)
	if err != nil {
		return nil, err
	}
	if len(b.AsFiles()) > 0 {
		return nil, fault.Refused("the bundle carries archives as their files, which only a mirror can import: " +
			"export it again without --trees")
	}
	unlock, err := filelock.Lock(ctx, c.join("locks", "import"+writing), nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stage := &staging{dir: c.join("incoming", "import"), paths: map[artifact.Blob]string{}}
	defer os.RemoveAll(stage.dir)
	if err := machine.EmptyDir(stage.dir, 0o700); err != nil {
		return nil, err
	}

	if err := c.findRequired(b.Inventory, stage); err != nil {
		return nil, err
	}
	decisions := ruling.Of(slices.Concat(c.Decisions().Events(), b.Events))
	fresh, err := c.findFresh(b.Inventory, decisions, stage)
	if err != nil {
		return nil, err
	}
	err = b.Each(func(o bundle.Object, body io.Reader) error {
		if err := stage.add(o, body); err != nil {
			return ExplainDisk(err)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}

	for _, record := range fresh {
		f, err := c.installCopy(ctx, record, stage.paths[record.Content])
		if err != nil {
			return added, err
		}
		added = append(added, f)
	}
	if err := c.enforce(decisions); err != nil {
		return added, err
	}
	return added, c.importReferences(b.References)
}

// staging is the content that an import has at hand: in its own folder, or already in the cache.
type staging struct {
	dir   string
	paths map[artifact.Blob]string
}

// add decodes an object, unless its content is at hand.
func (s *staging) add(o bundle.Object, body io.Reader) error {
	if s.paths[o.Content] != "" {
		return nil
	}
	out, err := os.Create(filepath.Join(s.dir, o.Content.Digest.Hex()))
	if err != nil {
		return err
	}
	defer out.Close()
	rebuild := func(w io.Writer, body io.Reader) error { return s.rebuild(w, o, body) }
	_, err = verify.Sums{Blob: o.Content}.Write(out, func(w io.Writer) error { return o.Decode(w, body, rebuild) })
	if err != nil {
		return err
	}
	s.paths[o.Content] = out.Name()
	return out.Close()
}

func (s *staging) rebuild(w io.Writer, o bundle.Object, body io.Reader) error {
	base, err := os.Open(s.paths[o.Base])
	if err != nil {
		return err
	}
	defer base.Close()
	spool, err := os.Create(filepath.Join(s.dir, "delta"))
	if err != nil {
		return err
	}
	defer spool.Close()
	if _, err := io.Copy(spool, body); err != nil {
		return err
	}
	return delta.Rebuild(w, base, spool, o.Content.Size)
}

// findRequired notes the files that a bundle takes to be in the cache. If any is not, it names them all.
func (c *Cache) findRequired(inv *bundle.Inventory, stage *staging) error {
	var gaps []error
	for _, h := range inv.Earlier {
		if !h.Required {
			continue
		}
		f, ok := c.Lookup(h.Name)
		switch {
		case !ok || f.Content != h.Content:
			gaps = append(gaps, h.Missing())
		case f.Prove() != nil:
			gaps = append(gaps, h.Damaged())
		default:
			stage.paths[h.Content] = f.Path
		}
	}
	return errors.Join(gaps...)
}

// findFresh returns the records to add, if there is room for them. It notes the content that is already here.
func (c *Cache) findFresh(inv *bundle.Inventory, decisions ruling.Set, stage *staging) ([]artifact.Record, error) {
	var fresh []artifact.Record
	var need int64
	for _, r := range inv.Records {
		if decisions.Supersedes(r) || decisions.Blocks(r) {
			continue
		}
		f, held := c.Lookup(r.Name)
		if held && f.Content == r.Content && f.Prove() == nil {
			stage.paths[r.Content] = f.Path
			continue
		}
		if held {
			if err := inv.CheckConflict(f.Record, r); err != nil {
				return nil, err
			}
		}
		fresh = append(fresh, r)
		need += 2 * r.Content.Size // once staged, and once installed
	}
	return fresh, bundle.CheckSpace(stage.dir, need)
}

func (c *Cache) installCopy(ctx context.Context, r artifact.Record, path string) (File, error) {
	unlock, err := c.Lock(ctx, r.Name)
	if err != nil {
		return File{}, err
	}
	defer unlock()
	// This is synced: the bundle may be gone by the time that a power cut shows.
	return c.install(r.Name, atomicfile.New, func(w io.Writer) (artifact.Record, error) {
		got, err := verify.Sums{Blob: r.Content}.CopyFile(w, path)
		r.Blake3 = got.Blake3
		return r, err
	})
}
