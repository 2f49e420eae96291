// Package index keeps records in a bbolt file, to be found by name and by digest.
//
// The index is derived data: the store is the truth, and a lost or damaged
// index is rebuilt from it. Damage shows as [artifact.ErrCorrupt], never as a
// panic or a wrong record.
package index

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const formatVersion = "1"

// Keys join their parts with a zero byte, which no name contains.
var (
	bucketMeta     = []byte("meta")     // "format", "checkpoint"
	bucketNames    = []byte("names")    // source, tag, asset → the name's records
	bucketDigests  = []byte("digests")  // content digest + source, tag, asset
	bucketAssets   = []byte("assets")   // source, asset, tag
	bucketReleases = []byte("releases") // source, tag → totals
	bucketDisputed = []byte("disputed") // source, tag, asset of names seen with several contents

	keyFormat     = []byte("format")
	keyCheckpoint = []byte("checkpoint")
)

// Index is an open index file. It is safe for concurrent use.
type Index struct {
	path string
	mu   sync.RWMutex // held for writing only while db is replaced
	db   *bolt.DB
}

// Open opens the index at path. A file that is missing, unreadable or in
// another format is replaced with an empty one. Only one process can have an
// index open.
func Open(path string) (*Index, error) {
	x := &Index{path: path}
	err := x.open()
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fault.Unavailable("%s is in use by another process", path)
	} else if err != nil {
		err = x.Reset()
	}
	if err != nil {
		return nil, fmt.Errorf("open the index: %w", err)
	}
	return x, nil
}

func (x *Index) open() error {
	return guard(func() (err error) {
		if x.db, err = bolt.Open(x.path, 0o600, &bolt.Options{Timeout: 100 * time.Millisecond, FreelistType: bolt.FreelistMapType}); err != nil {
			return err
		}
		return x.db.Update(func(tx *bolt.Tx) error {
			if meta := tx.Bucket(bucketMeta); meta != nil && string(meta.Get(keyFormat)) != formatVersion {
				return errors.New("another format")
			}
			for _, name := range [][]byte{bucketMeta, bucketNames, bucketDigests, bucketAssets, bucketReleases, bucketDisputed} {
				if _, err := tx.CreateBucketIfNotExists(name); err != nil {
					return err
				}
			}
			return tx.Bucket(bucketMeta).Put(keyFormat, []byte(formatVersion))
		})
	})
}

// Reset replaces the file with an empty index.
func (x *Index) Reset() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db != nil {
		x.db.Close()
	}
	if err := os.Remove(x.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return x.open()
}

// Close releases the file.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db == nil {
		return nil
	}
	return x.db.Close()
}

// guard turns bbolt's answer to a damaged page, a panic or a memory fault, into an error.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fault.Corrupt("the index is damaged: %v", p)
		}
	}()
	return fn()
}

func (x *Index) view(fn func(*bolt.Tx) error) error {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return guard(func() error { return x.db.View(fn) })
}

func (x *Index) update(fn func(*bolt.Tx) error) error {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return guard(func() error { return x.db.Update(fn) })
}

// Checkpoint returns what was last passed to SetCheckpoint, or nothing.
func (x *Index) Checkpoint() (value string, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		value = string(tx.Bucket(bucketMeta).Get(keyCheckpoint))
		return nil
	})
	return value, err
}

// SetCheckpoint notes how far the index has caught up with its store.
func (x *Index) SetCheckpoint(value string) error {
	return x.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMeta).Put(keyCheckpoint, []byte(value)) })
}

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
	name, key := r.Name, nameKey(r.Name)
	held, err := decodeRecords(name, key, tx.Bucket(bucketNames).Get(key))
	if err != nil {
		return err
	}
	at, found := slices.BinarySearchFunc(held, r, func(a, b artifact.Record) int {
		return cmp.Or(a.FirstSeen.Compare(b.FirstSeen), strings.Compare(a.Original.Digest.Hex(), b.Original.Digest.Hex()))
	})
	if found {
		return nil
	}
	if len(held) == 0 {
		err = count(tx, r)
	} else if held[0].Content != r.Content {
		err = tx.Bucket(bucketDisputed).Put(key, nil)
	}
	sum := r.Content.Digest.Sum()
	return errors.Join(err,
		tx.Bucket(bucketNames).Put(key, encodeRecords(key, slices.Insert(held, at, r))),
		tx.Bucket(bucketDigests).Put(append(sum[:], key...), nil),
		tx.Bucket(bucketAssets).Put(join(name.Source(), name.Asset(), name.Tag()), nil))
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
