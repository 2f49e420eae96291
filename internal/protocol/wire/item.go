package wire

import (
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// EncodingPacked is the Content-Encoding of package packed. It is sent only when the query asks
// for it, so that a cache which ignores Accept-Encoding cannot hand it to another client.
const EncodingPacked = "planton-packed"

// Item is something that a mirror sends: a record's content, or one file in that archive.
type Item struct {
	Record artifact.Record
	// File is zero for the content itself.
	File tree.Member
}

// ItemsOf returns the contents of records as items.
func ItemsOf(records []artifact.Record) []Item {
	items := make([]Item, len(records))
	for i, r := range records {
		items[i] = Item{Record: r}
	}
	return items
}

// IsFile reports whether the item is a file in an archive.
func (i Item) IsFile() bool { return i.File.IsFile() }

// Sums describes the item's bytes.
func (i Item) Sums() verify.Sums {
	if i.IsFile() {
		return i.File.Sums()
	}
	return verify.SumsOf(i.Record)
}

// Blob identifies the item's bytes.
func (i Item) Blob() artifact.Blob { return i.Sums().Blob }

// programRatio is about how much gzip makes of a program.
const programRatio = 4

// WholeSize is about how many bytes it takes to send the item without a base.
func (i Item) WholeSize() int64 {
	if i.IsFile() {
		return min(i.File.Size/programRatio, i.Record.Original.Size)
	}
	return i.Record.Original.Size
}

// Place returns the item as a query names it.
func (i Item) Place() Place { return Place{Content: i.Record.Content.Digest, File: i.File.Digest} }

// Place names an item by digests. A file is only ever reached through its archive, whose policy it shares.
type Place struct {
	Content artifact.Digest
	// File is zero for the content itself.
	File artifact.Digest
}

// String returns CONTENT, or CONTENT.FILE.
func (p Place) String() string {
	if p.File.IsZero() {
		return p.Content.String()
	}
	return p.Content.String() + "." + p.File.String()
}

// ParsePlace reverses [Place.String].
func ParsePlace(text string) (p Place, err error) {
	content, file, isFile := strings.Cut(text, ".")
	p.Content, err = artifact.ParseDigest(content)
	if err != nil || !isFile {
		return p, err
	}
	p.File, err = artifact.ParseDigest(file)
	return p, err
}
