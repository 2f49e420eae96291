package blobs_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	first  = storetest.Tool("v1", 1)
	second = first.Next("v2")
	third  = second.Next("v3")
)

// bothWays runs a test with objects read in place, and with objects read through the cache as a bucket's are.
func bothWays(t *testing.T, test func(*testing.T, *storetest.Replica)) {
	t.Run("in place", func(t *testing.T) { test(t, storetest.New(t)) })
	t.Run("through the cache", func(t *testing.T) {
		r := storetest.New(t)
		r.Blobs.Path = nil
		test(t, r)
	})
}

// hashOf reads and closes what was opened.
func hashOf(f *filecache.File, err error) artifact.Blob {
	defer tk.Must(f, err).Close()
	return tk.Must(verify.Stream(f))
}

func TestAKeyNamesTheContentTheEncodingAndItsOwnBytes(t *testing.T) {
	t.Parallel()
	content, own, base := first.Digest(), second.Digest(), third.Digest()
	o := blobs.Object{Content: content, Kind: blobs.Delta, Blob: artifact.Blob{Digest: own}, Base: base, Copy: "x"}
	want := "content/" + content.Hex()[:2] + "/" + content.Hex() + "/delta." + own.Hex() + "." + base.Hex() + "~x"
	tk.Equal(t, "the key", o.Key(), want)
}

func TestKeysOfOtherVersionsAreNoObjects(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	key := first.Object().Key()
	r.Write(strings.Replace(key, "original", "tree", 1), "x")
	r.Write(key+".more", "x")
	r.Write("content/readme", "x")
	for o, err := range r.Blobs.All(t.Context()) {
		t.Errorf("got %s (%v), want no object", o.Key(), err)
	}
}

func TestTheQuickestEncodingIsListedFirst(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutDelta(second, first)
	r.PutZstd(second)
	r.PutOriginal(second)
	var kinds []string
	for _, o := range tk.Must(r.Blobs.Objects(t.Context(), second.Digest())) {
		kinds = append(kinds, string(o.Kind))
	}
	tk.Equal(t, "the order", strings.Join(kinds, " "), "zstd original delta")
}

func TestContentComesFromAnyEncoding(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, r *storetest.Replica) {
		archive := storetest.NewAsset("acme/tools/v1/a.zip", []byte("its own content"))
		packed := storetest.Tool("v9", 9)
		r.PutOriginal(archive)
		r.PutOriginal(packed)
		r.PutZstd(first)
		r.PutDelta(second, first)
		r.PutDelta(third, second)
		for _, a := range []storetest.Asset{archive, packed, third, first} {
			got := hashOf(r.Blobs.OpenContent(t.Context(), a.Record.Content))
			tk.Equal(t, a.Record.Name.String(), got, a.Record.Content)
		}
	})
}

func TestContentThatIsCachedCostsNoCallToTheStore(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutOriginal(first)
	open := func() { hashOf(r.Blobs.OpenContent(t.Context(), first.Record.Content)) }
	open()
	tk.Equal(t, "calls", r.Calls(open), "")
}

func TestContentThatWasNeverStoredIsAbsent(t *testing.T) {
	t.Parallel()
	_, err := storetest.New(t).Blobs.OpenContent(t.Context(), first.Record.Content)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAnOutageIsNoAbsence(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Fail("list", "content/")
	_, err := r.Blobs.OpenContent(t.Context(), first.Record.Content)
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestDamageIsCorruptAndIsReportedOnce(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, r *storetest.Replica) {
		reports := 0
		r.Blobs.OnDamage = func(blobs.Object) { reports++ }
		r.Damage(r.PutOriginal(first).Key())
		_, err := r.Blobs.OpenContent(t.Context(), first.Record.Content)
		tk.Is(t, err, artifact.ErrCorrupt, "is damaged")
		_, err = r.Blobs.OpenOriginal(t.Context(), first.Record)
		tk.Is(t, err, artifact.ErrCorrupt, "is damaged")
		tk.Equal(t, "reports", reports, 1)
	})
}

func TestWritingAnObjectAgainClearsItsDamage(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	o := r.PutOriginal(first)
	r.Damage(o.Key())
	tk.Is(t, r.Blobs.Check(t.Context(), o), artifact.ErrCorrupt)
	tk.Equal(t, "damaged objects", len(r.Blobs.Damaged()), 1)
	r.PutOriginal(first)
	tk.Equal(t, "damaged objects after the write", len(r.Blobs.Damaged()), 0)
}

func TestASoundEncodingStandsInForADamagedOne(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, r *storetest.Replica) {
		r.PutOriginal(first)
		r.Damage(r.PutZstd(first).Key())
		tk.Equal(t, "content", hashOf(r.Blobs.OpenContent(t.Context(), first.Record.Content)), first.Record.Content)
	})
}

func TestACopyStandsInForAnOriginal(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, r *storetest.Replica) {
		r.Write(first.Object().Key()+"~copy", string(first.Original))
		tk.Equal(t, "original", hashOf(r.Blobs.OpenOriginal(t.Context(), first.Record)), first.Record.Original)
	})
}

func TestZstdIsNoOriginal(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutZstd(first)
	_, err := r.Blobs.OpenOriginal(t.Context(), first.Record)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestCheckLooksPastTheCache(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Blobs.Path = nil
	o := r.PutOriginal(first)
	hashOf(r.Blobs.Open(t.Context(), o))
	r.Damage(o.Key())
	tk.Is(t, r.Blobs.Check(t.Context(), o), artifact.ErrCorrupt)
}

func TestADeltaWithNoBaseIsCorrupt(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutDelta(second, first)
	_, err := r.Blobs.OpenContent(t.Context(), second.Record.Content)
	tk.Is(t, err, artifact.ErrCorrupt, "base", "missing")
}

func TestAnObjectOfOtherContentProvesNothing(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	impostor := second.Object()
	impostor.Content = first.Digest()
	tk.OK(t, r.Blobs.Put(t.Context(), impostor, bytes.NewReader(second.Original)))
	tk.Is(t, r.Blobs.Prove(t.Context(), impostor, first.Record.Content), artifact.ErrCorrupt)
}

func TestOtherBytesAreNotEncodedAsContent(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	_, _, err := r.Blobs.EncodeZstd(t.Context(), first.Record.Content, bytes.NewReader(second.Content))
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Equal(t, "bytes left in the cache", r.Blobs.Cache.Used(), 0)
}

func TestZstdIsStoredOnce(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutOriginal(first)
	makeZstd := func() { tk.OK(t, r.Blobs.MakeZstd(t.Context(), first.Record.Content, anyRoom)) }
	tk.Equal(t, "writes", r.Calls(makeZstd, "put"), "put content")
	tk.Equal(t, "writes the second time", r.Calls(makeZstd, "put"), "")
}

func TestServingZstdDoesNotUndoACompaction(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutZstd(first)
	r.PutDelta(second, first)
	tk.OK(t, r.Blobs.MakeZstd(t.Context(), second.Record.Content, anyRoom))
	hashOf(r.Blobs.OpenZstd(t.Context(), second.Digest(), time.Minute))
	tk.Equal(t, "encodings", r.Encodings(second), "delta")
}

func TestAFreshGzipHoldsTheContent(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutZstd(first)
	f := tk.Must(r.Blobs.Regzip(t.Context(), first.Record.Content))
	defer f.Close()
	tk.OK(t, verify.GunzipContent(io.Discard, f, first.Record.Content))
}

func anyRoom(context.Context, int64) bool { return true }
