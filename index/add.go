package index

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Add indexes records in one transaction. Adding one twice changes nothing.
func (x *Index) Add(records ...artifact.Record) error {
	// bbolt splits a page only when it commits. Until then, each key that is not the last of its page
	// moves all those after it, so a large transaction is quick only if every bucket gets its keys in order.
	keyed := make([]keyedRecord, len(records))
	for i, r := range records {
		if r.Name.IsZero() {
			return errors.New("a record needs a name")
		}
		keyed[i] = keyedRecord{key: nameKey(r.Name), record: &records[i]}
	}
	slices.SortStableFunc(keyed, func(a, b keyedRecord) int { return bytes.Compare(a.key, b.key) })

	return x.update(func(tx *bolt.Tx) error {
		var digests, assets [][]byte
		for _, k := range keyed {
			r := *k.record
			isNew, err := add(tx, k.key, r)
			if err != nil {
				return err
			}
			if isNew {
				sum := r.Content.Digest.Sum()
				digests = append(digests, slices.Concat(sum[:], k.key))
				assets = append(assets, join(r.Name.Source(), r.Name.Asset(), r.Name.Tag()))
			}
		}
		if err := putKeys(tx.Bucket(bucketDigests), digests); err != nil {
			return err
		}
		return putKeys(tx.Bucket(bucketAssets), assets)
	})
}

type keyedRecord struct {
	key    []byte
	record *artifact.Record
}

func putKeys(bucket *bolt.Bucket, keys [][]byte) error {
	slices.SortFunc(keys, bytes.Compare)
	for _, key := range keys {
		if err := bucket.Put(key, nil); err != nil {
			return err
		}
	}
	return nil
}

// add puts a record under its name, and reports false if it is there already.
func add(tx *bolt.Tx, key []byte, r artifact.Record) (bool, error) {
	names := tx.Bucket(bucketNames)
	held, err := decodeRecords(r.Name, key, names.Get(key))
	if err != nil {
		return false, err
	}
	at, found := slices.BinarySearchFunc(held, r, compareRecords)
	if found {
		return false, nil
	}
	if len(held) == 0 {
		if err := count(tx, r); err != nil {
			return false, err
		}
	}
	if len(held) > 0 && held[0].Content != r.Content {
		if err := tx.Bucket(bucketDisputed).Put(key, nil); err != nil {
			return false, err
		}
	}
	return true, names.Put(key, encodeRecords(key, slices.Insert(held, at, r)))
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
