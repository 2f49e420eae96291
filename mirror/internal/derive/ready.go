package derive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// forms are what makes one record quick to send.
type forms struct {
	// zstd is set for a component.
	zstd   bool
	deltas []pair
	packs  []wire.Item
}

// missingForms returns those of a record's forms that may be missing.
func (d *Deriver) missingForms(ctx context.Context, r artifact.Record) (forms, error) {
	of, err := d.formsOf(ctx, r)
	if err != nil {
		return forms{}, err
	}
	of.deltas = slices.DeleteFunc(of.deltas, func(p pair) bool { return !d.lacks(p) })
	return of, nil
}

// formsOf returns them all: for a component its zstd, for an archive its files packed,
// and for either the deltas between it and the versions to either side.
func (d *Deriver) formsOf(ctx context.Context, r artifact.Record) (forms, error) {
	before, after := d.Neighbours(ctx, r.Name)
	if deltabase.IsVersioned(r.Name) {
		return d.formsOfArchive(ctx, r, before, after)
	}
	of := forms{zstd: true}
	for _, base := range before {
		of.deltas = append(of.deltas, forAnyClient(r, base))
	}
	for _, target := range after {
		of.deltas = append(of.deltas, forAnyClient(target, r))
	}
	return of, nil
}

// forAnyClient takes version 1 where that will do, since every client reads it.
func forAnyClient(target, base artifact.Record) pair {
	p := pair{target: wire.Item{Record: target}, base: wire.Item{Record: base}, version: delta.V1}
	if p.size() > delta.MaxSize {
		p.version = delta.V2
	}
	return p
}

func (d *Deriver) formsOfArchive(
	ctx context.Context, r artifact.Record, before, after []artifact.Record,
) (forms, error) {
	files, err := d.opts.Trees.Of(ctx, r)
	if err != nil {
		return forms{}, unlessCollected(err)
	}
	var of forms
	this := deltabase.Archive{Record: r, Tree: files}
	for _, base := range d.opts.Trees.Archives(ctx, before) {
		of.deltas = append(of.deltas, fileDeltas(this, base)...)
	}
	for _, target := range d.opts.Trees.Archives(ctx, after) {
		of.deltas = append(of.deltas, fileDeltas(target, this)...)
	}
	for _, file := range files.Files() {
		of.packs = append(of.packs, wire.Item{Record: r, File: file})
	}
	return of, nil
}

func fileDeltas(target, base deltabase.Archive) (pairs []pair) {
	for _, file := range target.Tree.Files() {
		item := wire.Item{Record: target.Record, File: file}
		for _, from := range item.BasesIn([]deltabase.Archive{base}) {
			pairs = append(pairs, pair{target: item, base: from, version: delta.V2})
		}
	}
	return pairs
}

// recordKey tells records apart.
type recordKey struct {
	name    artifact.Name
	content artifact.Digest
}

func keyOf(r artifact.Record) recordKey { return recordKey{r.Name, r.Content.Digest} }

// makeReady queues a record's forms, once. What a cache has let go since is made again when a client asks.
func (d *Deriver) makeReady(r artifact.Record) {
	if _, isReadied := d.readied.Get(keyOf(r)); isReadied {
		return
	}
	d.readied.Put(keyOf(r), struct{}{}, habits.Life)
	d.queue.Add("ready "+r.Name.String(), work.Ahead, func(ctx context.Context) error {
		of, err := d.missingForms(ctx, r)
		if err != nil {
			return d.tryAgainLater(r, err)
		}
		for _, t := range d.tasks(r, of) {
			d.queue.Add(t.key, work.Ahead, func(ctx context.Context) error { return d.tryAgainLater(r, t.run(ctx)) })
		}
		return nil
	})
}

// tryAgainLater passes an error on. If it is an outage, the next use of the record or catching up makes it ready.
func (d *Deriver) tryAgainLater(r artifact.Record, err error) error {
	const pause = time.Minute
	if errors.Is(err, artifact.ErrUnavailable) {
		d.readied.Put(keyOf(r), struct{}{}, pause)
	}
	return err
}

// task is a job for the queue.
type task struct {
	key string
	run func(context.Context) error
}

// tasks returns the jobs that make some forms of a record.
func (d *Deriver) tasks(r artifact.Record, of forms) (all []task) {
	if of.zstd {
		all = append(all, d.zstdTask(r.Content))
	}
	for _, p := range of.deltas {
		all = append(all, d.deltaTask(p))
	}
	for _, item := range of.packs {
		all = append(all, d.packTask(item))
	}
	return all
}

// HasForms reports whether anything is derived from an asset of this name.
func HasForms(name artifact.Name) bool {
	return assetkind.Of(name).Reencoded() || deltabase.IsVersioned(name)
}
