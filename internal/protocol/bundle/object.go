package bundle

import (
	"cmp"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// The encodings of an Object.
const (
	Original = "original"
	Zstd     = "zstd"
	Delta    = "delta"

	// The rest are only in format 2. A Tree lists the files of its content, which follow in place of that archive.
	Tree   = "tree"
	Packed = "packed"
	// Same has no bytes: the content is its base.
	Same = "same"
)

// Object is a member of the tar.
type Object struct {
	Path string `json:"path"`
	artifact.Blob
	Encoding string        `json:"encoding"`
	Content  artifact.Blob `json:"content"`
	// Base is a delta's. It is an earlier object's content, or a required name's.
	Base artifact.Blob `json:"base,omitzero"`
	// In and BaseIn are set for a file of an archive: the archives that hold the content, and the base.
	In     artifact.Blob `json:"in,omitzero"`
	BaseIn artifact.Blob `json:"baseIn,omitzero"`
}

// IsFile reports whether the object is a file of an archive.
func (o Object) IsFile() bool { return !o.In.Digest.IsZero() }

// Named returns the content that has a name, and that the object is all or a part of.
func (o Object) Named() artifact.Blob { return cmp.Or(o.In, o.Content) }

// NamedBase is Named for the base.
func (o Object) NamedBase() artifact.Blob { return cmp.Or(o.BaseIn, o.Base) }

// BaseItem returns as much of the base as the object knows.
func (o Object) BaseItem() wire.Item {
	if !o.IsFile() {
		return wire.Item{Record: artifact.Record{Content: o.Base}}
	}
	return wire.Item{
		Record: artifact.Record{Content: o.BaseIn, Original: o.BaseIn},
		File:   tree.Member{Path: o.Base.Digest.String(), Type: tree.File, Size: o.Base.Size, Digest: o.Base.Digest},
	}
}

// Rebuilder writes an object's content from its bytes and its base. It need check nothing.
type Rebuilder func(w io.Writer, body io.Reader) error

// Decode writes an object's content, which the caller must check.
func (o Object) Decode(w io.Writer, body io.Reader, rebuild Rebuilder) error {
	switch {
	case o.Encoding == Delta, o.Encoding == Same:
		return rebuild(w, body)
	case o.Blob == o.Content:
		_, err := io.Copy(w, body)
		return err
	case o.Encoding == Zstd:
		return frames.Expand(w, body, o.Content.Size)
	case o.Encoding == Packed:
		return packed.Decode(w, body, o.Content.Size)
	}
	return verify.Inflate(w, body, o.Content.Size)
}

// decodableWith reports whether the object can be read in a format, given the named content that is there before it.
func (o Object) decodableWith(have map[artifact.Blob]bool, format int) bool {
	if o.IsFile() || o.Encoding == Tree {
		return format >= TreeFormat && o.fitsItsTree(have)
	}
	switch o.Encoding {
	case Original, Zstd:
		return true
	case Delta:
		return have[o.Base]
	}
	return false
}

func (o Object) fitsItsTree(have map[artifact.Blob]bool) bool {
	switch o.Encoding {
	case Tree:
		return !o.IsFile()
	case Zstd, Packed:
		return have[o.In]
	case Delta, Same:
		return have[o.In] && have[o.BaseIn] && o.Base.Size >= 0
	}
	return false
}
