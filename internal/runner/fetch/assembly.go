package fetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// fileAttempts leaves out the last resort, which is plain bytes: the whole archive is fewer.
const fileAttempts = 2

// assembly is the way of one archive's files from the mirror into a folder.
type assembly struct {
	fetcher *Fetcher
	record  artifact.Record
	bases   []Unpacked

	mu       sync.Mutex
	received int64
	// from is the version that any delta started from.
	from string
}

func (a *assembly) run(ctx context.Context, all tree.Tree, needed tree.Filter, dir string) error {
	files := a.fetcher.Cache
	unlock, err := files.Lock(ctx, a.record.Name)
	if err != nil {
		return err
	}
	defer unlock()

	part := all.Only(needed)
	err = unpack.Assemble(ctx, part, dir, a.fill)
	if !wasInterrupted(err) {
		os.RemoveAll(files.IncomingDir(a.record.Name))
	}
	if err != nil {
		return err
	}
	a.fetcher.Uplink.MirrorAnswered()
	a.fetcher.noteFetched(a.record, a.received, a.how(len(part.Files()), len(all.Files())))
	return nil
}

func (a *assembly) how(taken, all int) string {
	how := " as its files"
	if taken < all {
		how = fmt.Sprintf(" as %d of its %d files", taken, all)
	}
	if a.from != "" {
		how += ", with deltas from " + a.from
	}
	return how
}

// fill implements [unpack.Filler].
func (a *assembly) fill(ctx context.Context, file tree.Member, out *os.File) error {
	incoming := filepath.Join(a.fetcher.Cache.IncomingDir(a.record.Name), file.Digest.Hex())
	item := wire.Item{Record: a.record, File: file}
	p := &pull{
		fetcher: a.fetcher,
		stream:  a.fetcher.newStream(path.Base(file.Path), incoming),
		item:    item,
		want:    file.Sums(),
		bases:   item.BasesIn(a.archives()),
		pathOf:  a.pathOf,
		keep:    func(write writer) error { return rewrite(out, file, write) },
	}
	p.stream.partial.clearTemporary()
	if err := p.run(ctx, fileAttempts); err != nil {
		return err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.received += p.stream.received
	if p.base.Blob() != item.Blob() {
		a.from = cmp.Or(a.from, p.base.Record.Name.Tag())
	}
	return nil
}

func (a *assembly) archives() []deltabase.Archive {
	var archives []deltabase.Archive
	for _, base := range a.bases {
		archives = append(archives, base.Archive)
	}
	return archives
}

func (a *assembly) pathOf(base wire.Item) string {
	i := slices.IndexFunc(a.bases, func(u Unpacked) bool { return u.Archive.Record.Name == base.Record.Name })
	return filepath.Join(a.bases[i].Dir, filepath.FromSlash(base.File.Path))
}

// rewrite replaces whatever an earlier try left in out.
func rewrite(out *os.File, file tree.Member, write writer) error {
	written, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	// ext4 takes a truncation for a sign to flush the file when it is closed, so the first try makes none.
	if written > 0 {
		if err := out.Truncate(0); err != nil {
			return err
		}
		if _, err := out.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	got, err := write(out)
	if err == nil && got != file.Sums() {
		return fault.Corrupt("the list of files gives it the BLAKE3 of other bytes")
	}
	return err
}
