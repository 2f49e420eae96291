// Package bucket reads the files of a backend that is a folder or is in S3, with no engine's CLI. It never writes.
package bucket

import (
	"context"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
)

// Bucket holds files by keys, which have slashes and start below the backend's URL. It is safe for concurrent use.
type Bucket interface {
	// List returns all the files that a filter takes, or fails.
	List(ctx context.Context, filter Filter) ([]File, error)
	// Open fails with [artifact.ErrAbsent] if there is no such file.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
}

// Filter chooses files by their folder.
type Filter struct {
	// Below is a folder's key, or empty for all. One that does not exist has no files.
	Below string
	// Except names the folders to leave out, at any depth.
	Except []string
}

// File is an entry of a list.
type File struct {
	Key     string
	Changed time.Time
}

// readers is how many files are read at once.
const readers = 16

// Each calls read for several items at a time, and stops at the first error.
func Each[T any](ctx context.Context, items []T, read func(context.Context, *T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return read(ctx, &items[i])
		})
	}
	return group.Wait()
}

// Read returns all of a file.
func Read(ctx context.Context, from Bucket, key string) ([]byte, error) {
	file, err := from.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
