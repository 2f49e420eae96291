package index

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Add indexes records in one transaction. Adding one twice changes nothing.
func (x *Index) Add(records ...artifact.Record) error {
	return x.update(func(tx *bolt.Tx) error {
		for _, r := range records {
			if err := add(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func add(tx *bolt.Tx, r artifact.Record) error {
	if r.Name.IsZero() {
		return errors.New("a record needs a name")
	}
	key := nameKey(r.Name)
	names := tx.Bucket(bucketNames)
	held, err := decodeRecords(r.Name, key, names.Get(key))
	if err != nil {
		return err
	}
	at, found := slices.BinarySearchFunc(held, r, compareRecords)
	if found {
		return nil
	}
	if len(held) == 0 {
		if err := count(tx, r); err != nil {
			return err
		}
	}
	if len(held) > 0 && held[0].Content != r.Content {
		if err := tx.Bucket(bucketDisputed).Put(key, nil); err != nil {
			return err
		}
	}
	if err := names.Put(key, encodeRecords(key, slices.Insert(held, at, r))); err != nil {
		return err
	}
	sum := r.Content.Digest.Sum()
	if err := tx.Bucket(bucketDigests).Put(append(sum[:], key...), nil); err != nil {
		return err
	}
	return tx.Bucket(bucketAssets).Put(join(r.Name.Source(), r.Name.Asset(), r.Name.Tag()), nil)
}

// compareRecords orders a name's records as their keys in the store do.
func compareRecords(a, b artifact.Record) int {
	return cmp.Or(
		a.FirstSeen.Compare(b.FirstSeen),
		strings.Compare(a.Original.Digest.Hex(), b.Original.Digest.Hex()),
	)
}

// count adds a new name to its release's totals.
func count(tx *bolt.Tx, r artifact.Record) error {
	key := join(r.Name.Source(), r.Name.Tag())
	release := decodeRelease(key, tx.Bucket(bucketReleases).Get(key))
	if release.Assets == 0 || r.FirstSeen.Before(release.FirstSeen) {
		release.FirstSeen = r.FirstSeen
	}
	release.Assets++
	release.Size += r.Original.Size
	return tx.Bucket(bucketReleases).Put(key, encodeRelease(release))
}
