// Package index keeps records in a bbolt file, to be found by name and by digest.
//
// The index is derived data: the store is the truth, and a lost or damaged
// index is rebuilt from it. Damage shows as [artifact.ErrCorrupt], never as a
// panic or a wrong record.
package index

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	formatVersion = "2"
	// firstFormat differs only in that no record has a BLAKE3, so it is relabelled as it is.
	firstFormat = "1"
)

// Keys join their parts with a zero byte, which no name contains.
var (
	bucketMeta     = []byte("meta")     // "format", "checkpoint"
	bucketNames    = []byte("names")    // source, tag, asset → the name's records
	bucketDigests  = []byte("digests")  // content digest + source, tag, asset
	bucketAssets   = []byte("assets")   // source, asset, tag
	bucketReleases = []byte("releases") // source, tag → totals
	bucketDisputed = []byte("disputed") // source, tag, asset of names seen with several contents

	allBuckets = [][]byte{bucketMeta, bucketNames, bucketDigests, bucketAssets, bucketReleases, bucketDisputed}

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
	}
	if err != nil {
		err = x.Reset()
	}
	if err != nil {
		return nil, fmt.Errorf("open the index: %w", err)
	}
	return x, nil
}

func (x *Index) open() error {
	options := &bolt.Options{Timeout: 100 * time.Millisecond, FreelistType: bolt.FreelistMapType}
	return guard(func() (err error) {
		x.db, err = bolt.Open(x.path, 0o600, options)
		if err != nil {
			return err
		}
		return x.db.Update(prepare)
	})
}

// prepare refuses a file of another format, and gives a new one its buckets.
func prepare(tx *bolt.Tx) error {
	if meta := tx.Bucket(bucketMeta); meta != nil {
		if format := string(meta.Get(keyFormat)); format != formatVersion && format != firstFormat {
			return errors.New("another format")
		}
	}
	for _, name := range allBuckets {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return tx.Bucket(bucketMeta).Put(keyFormat, []byte(formatVersion))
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
	before := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(before)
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
