// Package trees knows the files inside archives. While an archive is stored they are
// derived from it, and can be lost at no cost. A parent or a bundle may also bring
// the files without the archive, and they are then the only copy.
package trees

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Trees is safe for concurrent use.
type Trees struct {
	blobs *blobs.Blobs
	group *work.Group
	// cores bounds the unpacking and encoding that requests can cause.
	cores *semaphore.Weighted
	known *memo.Memo[artifact.Digest, answer]
}

// answer is an archive's tree, or why it has none.
type answer struct {
	tree   tree.Tree
	whyNot *unusable
	given  time.Time
}

// about returns the answer for one of the archive's names.
func (a answer) about(r artifact.Record) (tree.Tree, error) {
	if a.whyNot != nil {
		return tree.Tree{}, noTree(r, a.whyNot)
	}
	return a.tree, nil
}

const (
	// freshFor is how long an answer stands unchecked. After that, a tree that gc has removed is stored again.
	freshFor = 10 * time.Minute
	// knownFor is how long an answer may stand in for a store that is away.
	knownFor = 24 * time.Hour
)

// New returns the trees of a store.
func New(b *blobs.Blobs) *Trees {
	return &Trees{
		blobs: b,
		group: b.Group,
		cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		known: memo.New[artifact.Digest, answer](256, b.Clock),
	}
}

// ErrNoTree is the error for an asset that can only be had whole.
var ErrNoTree = fmt.Errorf("no tree: %w", artifact.ErrAbsent)

func noTree(r artifact.Record, why error) error {
	return fault.New(ErrNoTree, "%s can only be had whole: %s", r.Name, why.Error())
}

// Of returns an archive's tree, and unpacks the archive if none is stored.
func (t *Trees) Of(ctx context.Context, r artifact.Record) (tree.Tree, error) {
	if !assetkind.Of(r.Name).HasFiles() {
		return tree.Tree{}, noTree(r, errors.New("it is not an archive"))
	}
	archive := r.Content.Digest
	for {
		a, known := t.known.Get(archive)
		if known && t.blobs.Clock.Since(a.given) < freshFor {
			return a.about(r)
		}
		err := t.group.Share(ctx, "tree "+archive.Hex(), func(ctx context.Context) error { return t.learn(ctx, r) })
		if known && errors.Is(err, artifact.ErrUnavailable) {
			return a.about(r)
		}
		if err != nil {
			return tree.Tree{}, err
		}
	}
}

// learn finds out the answer for an archive, and remembers it.
func (t *Trees) learn(ctx context.Context, r artifact.Record) error {
	found, err := t.storedOrDerived(ctx, r)
	whyNot, isUnusable := errors.AsType[*unusable](err)
	if err != nil && !isUnusable {
		return err
	}
	t.known.Put(r.Content.Digest, answer{tree: found, whyNot: whyNot, given: t.blobs.Clock.Now()}, knownFor)
	return nil
}

// Archives returns those of the records whose trees can be had, as bases for deltas.
func (t *Trees) Archives(ctx context.Context, records []artifact.Record) []deltabase.Archive {
	var archives []deltabase.Archive
	for _, r := range records {
		if files, err := t.Of(ctx, r); err == nil {
			archives = append(archives, deltabase.Archive{Record: r, Tree: files})
		}
	}
	return archives
}

func (t *Trees) storedOrDerived(ctx context.Context, r artifact.Record) (tree.Tree, error) {
	found, err := t.stored(ctx, r.Content.Digest)
	if !blobs.Lost(err) {
		return found, err
	}
	loss := err
	found, err = t.derive(ctx, r)
	if err != nil {
		return tree.Tree{}, blobs.UnlessDamaged(err, loss)
	}
	_, _ = t.storeTree(ctx, found) // at worst, it is derived again
	return found, nil
}

func (t *Trees) stored(ctx context.Context, archive artifact.Digest) (tree.Tree, error) {
	objects, err := t.blobs.Members(ctx, archive)
	if err != nil {
		return tree.Tree{}, err
	}
	return t.Read(ctx, objects)
}

// Read returns the first sound tree among an archive's members.
func (t *Trees) Read(ctx context.Context, objects []blobs.Object) (tree.Tree, error) {
	loss := fault.Absent("the store has no list of the archive's files")
	for _, o := range objects {
		if o.Kind != blobs.Tree {
			continue
		}
		found, err := t.read(ctx, o)
		if !blobs.Lost(err) {
			return found, err
		}
		loss = err
	}
	return tree.Tree{}, loss
}

func (t *Trees) read(ctx context.Context, o blobs.Object) (tree.Tree, error) {
	f, err := t.blobs.Open(ctx, o)
	if err != nil {
		return tree.Tree{}, err
	}
	defer f.Close()
	return tree.Read(f, o.Content)
}
