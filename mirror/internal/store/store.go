// Package store keeps immutable objects under keys, on local disk or in S3.
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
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

// PutJSON stores v.
func PutJSON[T any](ctx context.Context, s Store, key string, v T) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.Put(ctx, key, bytes.NewReader(data), int64(len(data)))
}

// GetJSON loads what PutJSON stored.
func GetJSON[T any](ctx context.Context, s Store, key string) (v T, err error) {
	body, err := s.Get(ctx, key)
	if err != nil {
		return v, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, 256<<20))
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fault.Corrupt("%s in the store is damaged (%w): restore it from a backup", key, err)
	}
	return v, nil
}

// GetAll loads several objects at once, and returns them in the order of keys.
func GetAll[T any](ctx context.Context, s Store, keys []string) ([]T, error) {
	values := make([]T, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i, key := range keys {
		group.Go(func() (err error) {
			values[i], err = GetJSON[T](ctx, s, key)
			return err
		})
	}
	return values, group.Wait()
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

const formatVersion = 1

type format struct {
	Format int `json:"format"`
}

func (f format) check(what string) error {
	if f.Format > formatVersion {
		return fault.Refused("%s has format %d and this program knows format %d: upgrade planton-mirror", what, f.Format, formatVersion)
	}
	return nil
}

// CheckFormat refuses a store of a newer format.
func CheckFormat(ctx context.Context, s Store) error {
	found, err := GetJSON[format](ctx, s, "format.json")
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return found.check("the store")
}

// RefuseNewer refuses an object that says it has a newer format.
func RefuseNewer(key string, data []byte) error {
	var found format
	_ = json.Unmarshal(data, &found) // what is not JSON names no format
	return found.check(key + " in the store")
}

// Prepare proves that s can be listed, written and read, and that this program
// knows its format. It returns a value that differs from store to store.
func Prepare(ctx context.Context, s Store) (id string, err error) {
	// Listing comes first: without that permission, S3 answers 403 for a missing key.
	ids, err := Keys(ctx, s, "id/", "")
	if err != nil {
		return "", err
	}
	if err := CheckFormat(ctx, s); err != nil {
		return "", err
	}
	if err := PutJSON(ctx, s, "format.json", format{formatVersion}); err != nil {
		return "", err
	}
	if len(ids) > 0 {
		return path.Base(ids[0]), nil
	}
	key := TimedKey("id/", time.Now())
	return path.Base(key), PutJSON(ctx, s, key, struct{}{})
}
