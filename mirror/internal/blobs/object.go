// Package blobs keeps content in the store, in its several encodings, and turns
// any of them into a verified local file.
package blobs

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Kind says how an object encodes its content.
type Kind string

// The encodings.
const (
	Original Kind = "original"
	Zstd     Kind = "zstd"
	Delta    Kind = "delta"
)

// The kinds of members.
const (
	// Tree lists the files of the archive that is its content.
	Tree Kind = "tree"
	// Packed is a file in its smallest form, and Quick as zstd that was made in haste.
	Packed Kind = "packed"
	Quick  Kind = "quick"
)

const (
	contentPrefix = "content/"
	memberPrefix  = "members/"
)

// prefixes says where objects of each kind lie.
var prefixes = map[Kind]string{
	Original: contentPrefix, Zstd: contentPrefix, Delta: contentPrefix,
	Tree: memberPrefix, Packed: memberPrefix, Quick: memberPrefix,
}

// Object is one stored encoding of some content. Its key is
//
//	content/AB/CONTENT/KIND.DIGEST[.BASE][~COPY]
//
// or the same below members/, so one listing finds every encoding, and each can be checked against its own key.
type Object struct {
	Content artifact.Digest
	Kind    Kind
	// Blob describes the object's own bytes.
	Blob artifact.Blob
	// Base is the content that a delta applies to.
	Base artifact.Digest
	// Copy tells apart a second copy, written because the first was marked for deletion.
	Copy     string
	Modified time.Time
}

// OriginalOf returns the object that holds a record's published bytes.
func OriginalOf(r artifact.Record) Object {
	return Object{Content: r.Content.Digest, Kind: Original, Blob: r.Original}
}

// IsOriginalOf reports whether the object, which is one of a record's content, holds its published bytes.
func (o Object) IsOriginalOf(r artifact.Record) bool {
	return o.Kind == Original && o.Blob.Digest == r.Original.Digest
}

// sameBytes reports whether two objects of one content are copies of each other.
func (o Object) sameBytes(other Object) bool { return o.Kind == other.Kind && o.Blob == other.Blob }

// IsMember reports whether the object is a tree, or a file in one.
func (o Object) IsMember() bool { return prefixes[o.Kind] == memberPrefix }

func folder(prefix string, content artifact.Digest) string {
	digits := content.Hex()
	return prefix + digits[:2] + "/" + digits + "/"
}

// Key returns the object's key in the store.
func (o Object) Key() string {
	key := folder(prefixes[o.Kind], o.Content) + string(o.Kind) + "." + o.Blob.Digest.Hex()
	if o.Kind == Delta {
		key += "." + o.Base.Hex()
	}
	if o.Copy != "" {
		key += "~" + o.Copy
	}
	return key
}

// parseObject reports false for a key that this version did not write, which is then left alone.
func parseObject(stored store.Object) (Object, bool) {
	dir, file := path.Split(stored.Key)
	file, copyID, _ := strings.Cut(file, "~")
	kind, digests, _ := strings.Cut(file, ".")
	own, base, _ := strings.Cut(digests, ".")
	o := Object{Kind: Kind(kind), Copy: copyID, Modified: stored.Modified}
	// A part that does not parse stays zero, and the key then differs.
	o.Content, _ = artifact.ParseDigest(path.Base(dir))
	o.Blob.Digest, _ = artifact.ParseDigest(own)
	o.Base, _ = artifact.ParseDigest(base)
	o.Blob.Size = stored.Size
	_, knownKind := prefixes[o.Kind]
	return o, knownKind && o.Key() == stored.Key
}

// cacheKey names the object in the local cache. Content that is its own
// original has one entry for both.
func (o Object) cacheKey() string {
	switch o.Kind {
	case Zstd:
		return zstdKey(o.Content)
	case Packed, Quick:
		return o.Content.Hex() + "." + string(o.Kind)
	default:
		return o.Blob.Digest.Hex()
	}
}

func zstdKey(content artifact.Digest) string { return content.Hex() + ".zst" }

// All yields every object of named content. The encodings of one content come together.
func (b *Blobs) All(ctx context.Context) iter.Seq2[Object, error] { return b.list(ctx, contentPrefix) }

func (b *Blobs) list(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for stored, err := range b.Store.List(ctx, prefix, "") {
			if err != nil {
				yield(Object{}, err)
				return
			}
			o, known := parseObject(stored)
			if known && !yield(o, nil) {
				return
			}
		}
	}
}

// Objects returns the stored encodings of content, the quickest to decode first.
func (b *Blobs) Objects(ctx context.Context, content artifact.Digest) ([]Object, error) {
	return b.objectsIn(ctx, contentPrefix, content)
}

// beside returns the objects in the same folder as o.
func (b *Blobs) beside(ctx context.Context, o Object) ([]Object, error) {
	return b.objectsIn(ctx, prefixes[o.Kind], o.Content)
}

func (b *Blobs) objectsIn(ctx context.Context, prefix string, content artifact.Digest) (objects []Object, err error) {
	for o, err := range b.list(ctx, folder(prefix, content)) {
		if err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	slices.Reverse(objects) // zstd, original, delta
	return objects, nil
}
