package trees

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// derive unpacks an archive, and leaves its files in the cache where there is room.
func (t *Trees) derive(ctx context.Context, r artifact.Record) (tree.Tree, error) {
	files := 0
	found, err := t.unpack(ctx, r, func(name string, size int64, body io.Reader) (verify.Sums, error) {
		files++
		if files > tree.MaxMembers {
			return verify.Sums{}, fault.Refused("it has more than %d files", tree.MaxMembers)
		}
		return t.cacheInPassing(size, body)
	})
	if err != nil {
		return tree.Tree{}, err
	}
	if err := found.Valid(); err != nil {
		return tree.Tree{}, &unusable{err}
	}
	return found, nil
}

func (t *Trees) cacheInPassing(size int64, body io.Reader) (verify.Sums, error) {
	copied := t.blobs.Cache.NewCopy(size)
	sums, err := verify.Copy(copied, body)
	temp := copied.Temp()
	defer temp.Discard()
	if err == nil && temp != nil {
		t.blobs.WarmContent(sums.Blob, temp)
	}
	return sums, err
}

// unusable is the fault of an archive that is stored as it was published, and of which nobody could make a tree.
type unusable struct{ error }

func (u *unusable) Unwrap() error { return u.error }

// unpack passes each of an archive's files to read.
func (t *Trees) unpack(ctx context.Context, r artifact.Record, read unpack.Reader) (tree.Tree, error) {
	archive, err := t.blobs.OpenOriginal(ctx, r)
	if err != nil {
		return tree.Tree{}, err
	}
	defer archive.Close()
	if err := t.cores.Acquire(ctx, 1); err != nil {
		return tree.Tree{}, err
	}
	defer t.cores.Release(1)

	found, err := unpack.Describe(archive.File, r.Content.Digest,
		func(name string, size int64, body io.Reader) (verify.Sums, error) {
			return read(name, size, stoppable{ctx, body})
		})
	if errors.Is(err, artifact.ErrCorrupt) || errors.Is(err, artifact.ErrRefused) {
		return found, &unusable{err}
	}
	return found, err
}

// stoppable keeps a large file from holding up a shutdown.
type stoppable struct {
	ctx context.Context
	r   io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.r.Read(p)
}

func (t *Trees) storeTree(ctx context.Context, files tree.Tree) (blobs.Object, error) {
	text := files.Encode()
	o, err := t.blobs.Place(ctx, blobs.Object{Content: files.Archive, Kind: blobs.Tree, Blob: verify.Bytes(text)})
	if err != nil {
		return o, err
	}
	return o, t.blobs.Put(ctx, o, bytes.NewReader(text))
}
