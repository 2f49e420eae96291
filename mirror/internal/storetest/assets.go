package storetest

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// Asset is a record with its bytes.
type Asset struct {
	Record   artifact.Record
	Content  []byte
	Original []byte
}

// NewAsset returns content as it would be published under a name.
func NewAsset(name string, content []byte) Asset {
	a := Asset{Content: content, Original: content}
	if assetkind.Of(tk.Name(name)).Gzipped() {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		tk.Must(z.Write(content))
		z.Close()
		a.Original = packed.Bytes()
	}
	a.Record = artifact.Record{
		Name:     tk.Name(name),
		Content:  verify.Bytes(a.Content),
		Original: verify.Bytes(a.Original),
		From:     "test",
	}
	return a
}

// Tool returns the executable acme/tools/TAG/tool.gz. Those of different seeds have nothing in common.
func Tool(tag string, seed uint64) Asset {
	return NewAsset("acme/tools/"+tag+"/tool.gz", tk.Data(seed, 32<<10))
}

// Next returns the asset under another tag, a little changed.
func (a Asset) Next(tag string) Asset {
	name := a.Record.Name
	return NewAsset(name.Source()+"/"+tag+"/"+name.Asset(), tk.Edited(a.Content, uint64(len(a.Content))))
}

// Digest returns the digest of the asset's content.
func (a Asset) Digest() artifact.Digest { return a.Record.Content.Digest }

// Object returns the object of the asset's original.
func (a Asset) Object() blobs.Object { return blobs.OriginalOf(a.Record) }

// PutOriginal stores an asset's original, with no record.
func (r *Replica) PutOriginal(a Asset) blobs.Object {
	r.t.Helper()
	tk.OK(r.t, r.Blobs.Put(r.t.Context(), a.Object(), bytes.NewReader(a.Original)))
	return a.Object()
}

// PutZstd stores an asset's content as zstd, with no record, and leaves the cache cold.
func (r *Replica) PutZstd(a Asset) blobs.Object {
	r.t.Helper()
	o, temp, err := r.Blobs.EncodeZstd(r.t.Context(), a.Record.Content, bytes.NewReader(a.Content))
	tk.OK(r.t, err)
	defer temp.Discard()
	tk.OK(r.t, r.Blobs.Put(r.t.Context(), o, temp))
	return o
}

// PutDelta stores target as a delta from base, with no record.
func (r *Replica) PutDelta(target, base Asset) blobs.Object {
	r.t.Helper()
	header := delta.Header{Base: base.Record.Content, Target: target.Record.Content}
	data := tk.Must(delta.Encode(r.t.Context(), header, base.Content, target.Content))
	o := blobs.Object{Content: target.Digest(), Kind: blobs.Delta, Base: base.Digest(), Blob: verify.Bytes(data)}
	tk.OK(r.t, r.Blobs.Put(r.t.Context(), o, bytes.NewReader(data)))
	return o
}

// Append gives an asset its record, and stores no content.
func (r *Replica) Append(a Asset) {
	r.t.Helper()
	_, err := r.Catalog.Append(r.t.Context(), a.Record)
	tk.OK(r.t, err)
}

// Commit does what a writer must for each asset: content, then record, then confirmation.
func (r *Replica) Commit(assets ...Asset) {
	r.t.Helper()
	for _, a := range assets {
		o := r.PutOriginal(a)
		r.Append(a)
		tk.OK(r.t, r.Blobs.Confirm(r.t.Context(), o, bytes.NewReader(a.Original)))
	}
}

// Decide records a decision.
func (r *Replica) Decide(e wire.Event) wire.Event { return tk.Must(r.Catalog.Decide(r.t.Context(), e)) }

// Encodings returns the kinds of an asset's objects in order of name, a copy with a "~": "original original~ zstd".
func (r *Replica) Encodings(a Asset) string {
	var kinds []string
	for _, o := range tk.Must(r.Blobs.Objects(r.t.Context(), a.Digest())) {
		kind := string(o.Kind)
		if o.Copy != "" {
			kind += "~"
		}
		kinds = append(kinds, kind)
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}

// Yields fails the test unless a replica with a cold cache can make the asset's content.
func (r *Replica) Yields(a Asset) {
	r.t.Helper()
	f, err := r.Another().Blobs.OpenContent(r.t.Context(), a.Record.Content)
	tk.OK(r.t, err)
	defer f.Close()
	tk.Equal(r.t, "the content of "+a.Record.Name.String(), verify.Bytes(tk.Must(io.ReadAll(f))), a.Record.Content)
}
