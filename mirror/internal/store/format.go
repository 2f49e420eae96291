package store

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const formatVersion = 1

type format struct {
	Format int `json:"format"`
}

func (f format) check(what string) error {
	if f.Format > formatVersion {
		return fault.Refused("%s has format %d and this program knows format %d: upgrade planton-mirror",
			what, f.Format, formatVersion)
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

// ProveWritable writes an object that changes nothing: the store's id, as it is.
func ProveWritable(ctx context.Context, s Store) error {
	ids, err := Keys(ctx, s, "id/", "")
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return fault.Unavailable("the store has lost its id: restart the mirror")
	}
	return PutJSON(ctx, s, ids[0], struct{}{})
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
	if err := PutJSON(ctx, s, key, struct{}{}); err != nil {
		return "", err
	}
	return path.Base(key), nil
}
