// Package store keeps immutable objects under keys, on local disk or in S3.
package store

import (
	"context"
	"crypto/rand"
	"io"
	"iter"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Store is the mirror's truth. A key is a slash-separated path. A missing key
// is [artifact.ErrAbsent]; every other failure is [artifact.ErrUnavailable].
type Store interface {
	// Put stores size bytes. Readers see all of the object or none of it, and it
	// is durable once Put returns. A second Put of a key replaces the first.
	// After an error the object may or may not exist.
	Put(ctx context.Context, key string, data io.ReaderAt, size int64) error
	// Get opens an object. Absence is reported here, not by the first Read.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	Stat(ctx context.Context, key string) (Object, error)
	// List yields the objects below prefix, which ends in a slash. It sees every
	// Put that has returned. The keys of a folder with no folders in it come
	// together and in byte order, and only such a prefix may be given a key to
	// start after. Stores differ on the order of folders.
	List(ctx context.Context, prefix, after string) iter.Seq2[Object, error]
	// Delete removes an object. Removing one that is absent is no error.
	Delete(ctx context.Context, key string) error
}

// Object describes a stored object.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// TimedKey returns a key below prefix that sorts by t and that no other writer picks.
func TimedKey(prefix string, t time.Time) string {
	return prefix + wire.Stamp(t) + "-" + rand.Text()[:10]
}

// Keys collects a listing.
func Keys(ctx context.Context, s Store, prefix, after string) (keys []string, err error) {
	for object, err := range s.List(ctx, prefix, after) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}
