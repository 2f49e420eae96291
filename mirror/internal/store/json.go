package store

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// maxJSONSize bounds what GetJSON reads.
const maxJSONSize = 256 << 20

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
	data, err := io.ReadAll(io.LimitReader(body, maxJSONSize))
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
	err := group.Wait()
	return values, err
}
