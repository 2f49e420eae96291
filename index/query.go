package index

import (
	"bytes"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Release sums up the names under one tag.
type Release struct {
	Source    string    `json:"source"`
	Tag       string    `json:"tag"`
	Assets    int64     `json:"assets"`
	Size      int64     `json:"size"` // as published
	FirstSeen time.Time `json:"firstSeen"`
}

// Page selects names in order of source, tag and asset.
type Page struct {
	// Source, and with it Tag, narrow the page when set.
	Source, Tag string
	// After is the last name of the previous page.
	After artifact.Name
	// Limit is the largest number of names.
	Limit int
	// Disputed selects only names that were seen with more than one content.
	Disputed bool
}

// Records returns a name's records, earliest first. An unknown name has none.
func (x *Index) Records(name artifact.Name) (records []artifact.Record, err error) {
	err = x.view(func(tx *bolt.Tx) (err error) {
		key := nameKey(name)
		records, err = decodeRecords(name, key, tx.Bucket(bucketNames).Get(key))
		return err
	})
	return records, err
}

// Names returns the names that have a record with this content.
func (x *Index) Names(content artifact.Digest) (names []artifact.Name, err error) {
	sum := content.Sum()
	err = x.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucketDigests).Cursor()
		for k, _ := c.Seek(sum[:]); bytes.HasPrefix(k, sum[:]); k, _ = c.Next() {
			name, err := parseNameKey(k[len(sum):])
			if err != nil {
				return err
			}
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// prefix returns what the key of every name on the page begins with.
func (p Page) prefix() []byte {
	switch {
	case p.Source == "":
		return nil
	case p.Tag == "":
		return join(p.Source, "")
	}
	return join(p.Source, p.Tag, "")
}

// start returns the lowest key that the page can have.
func (p Page) start() []byte {
	prefix := p.prefix()
	next := append(nameKey(p.After), 0)
	if bytes.Compare(next, prefix) > 0 {
		return next
	}
	return prefix
}

// List returns, for each name of a page, its records.
func (x *Index) List(page Page) (names [][]artifact.Record, err error) {
	prefix := page.prefix()
	bucket := bucketNames
	if page.Disputed {
		bucket = bucketDisputed
	}
	err = x.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucket).Cursor()
		for k, v := c.Seek(page.start()); k != nil; k, v = c.Next() {
			if !bytes.HasPrefix(k, prefix) || len(names) >= page.Limit {
				break
			}
			name, err := parseNameKey(k)
			if err != nil {
				return err
			}
			if page.Disputed {
				v = tx.Bucket(bucketNames).Get(k)
			}
			records, err := decodeRecords(name, k, v)
			if err != nil || len(records) == 0 {
				return errDamaged
			}
			names = append(names, records)
		}
		return nil
	})
	return names, err
}

// Releases returns every release, in order of source and tag.
func (x *Index) Releases() (releases []Release, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		return tx.Bucket(bucketReleases).ForEach(func(k, v []byte) error {
			releases = append(releases, decodeRelease(k, v))
			return nil
		})
	})
	return releases, err
}

// Assets returns the distinct asset names of a source.
func (x *Index) Assets(source string) ([]string, error) { return x.children(join(source, "")) }

// Tags returns the tags under which a source has the asset.
func (x *Index) Tags(source, asset string) ([]string, error) {
	return x.children(join(source, asset, ""))
}

// children returns the distinct key parts that follow prefix, skipping over what is below each.
func (x *Index) children(prefix []byte) (parts []string, err error) {
	err = x.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucketAssets).Cursor()
		for k, _ := c.Seek(prefix); bytes.HasPrefix(k, prefix); {
			part, _, _ := bytes.Cut(k[len(prefix):], []byte{0})
			parts = append(parts, string(part))
			k, _ = c.Seek(slices.Concat(prefix, part, []byte{1}))
		}
		return nil
	})
	return parts, err
}
