package upkeep_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
)

const importName = "acme/tools/v1.0.0/a"

// importBundle imports a bundle that promises one text under importName, and carries another or the same.
func importBundle(r *testrig.Rig, promised, carried string, events ...wire.Event) (wire.Report, error) {
	public, private, err := minisign.GenerateKey(rand.Reader)
	tk.OK(r.T, err)
	blob := verify.Bytes([]byte(promised))
	inv := bundle.NewInventory()
	inv.Records = []artifact.Record{{Name: tk.Name(importName), Original: blob, Content: blob, FirstSeen: inv.Created}}
	inv.Objects = []bundle.Object{{Path: "objects/a", Blob: blob, Encoding: bundle.Original, Content: blob}}
	inv.Events = events
	var file bytes.Buffer
	tk.OK(r.T, bundle.Write(&file, inv, []byte("{}"), private, func(bundle.Object) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(promised)), nil
	}))
	sent := bytes.Replace(file.Bytes(), []byte(promised), []byte(carried), 1)
	delivery := upkeep.Delivery{Body: bytes.NewReader(sent), Keys: bundle.Keys{public}, Actor: "test"}
	return syncUpkeep(r).Import(r.T.Context(), delivery)
}

func TestASecondImportStoresAndAuditsNothing(t *testing.T) {
	r := testrig.New(t, "")
	tk.Equal(t, "added", tk.Must(importBundle(r, "the first", "the first")).Totals["added"].Count, 1)
	again := tk.Must(importBundle(r, "the first", "the first"))
	tk.Equal(t, "stored again", again.Totals["stored"].Count, 0)
	tk.Equal(t, "held", again.Totals["held"].Count, 1)
	tk.Equal(t, "audited", r.Audited(), "import store")
}

func TestAnImportOfDamagedBytesNamesNothing(t *testing.T) {
	r := testrig.New(t, "")
	_, err := importBundle(r, "the first", "the worst")
	tk.Is(t, err, artifact.ErrCorrupt)
	_, err = r.Catalog.Lookup(t.Context(), tk.Name(importName))
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAnImportReplacesHeldBytesOnlyWithTheirApproval(t *testing.T) {
	r := testrig.New(t, "")
	r.Hold(importName, []byte("the first"))
	_, err := importBundle(r, "the second", "the second")
	tk.Is(t, err, fault.ErrConflict)

	second := verify.Bytes([]byte("the second"))
	approval := wire.Event{ID: "1", Kind: wire.Approve, Subject: importName, Value: second.Digest.String()}
	tk.Must(importBundle(r, "the second", "the second", approval))
	tk.Equal(t, "served", tk.Must(r.Catalog.Lookup(t.Context(), tk.Name(importName))).Content, second)
}

func TestAnImportPinsWhatTheMirrorHadFetchedItself(t *testing.T) {
	r := testrig.New(t, "")
	held := r.Hold(importName, []byte("the first"))
	tk.Must(importBundle(r, "the first", "the first"))
	pin, _ := tk.Must(r.Catalog.Decisions()).Get(wire.Pin, held.Content.Digest.String())
	tk.Equal(t, "who pinned it", pin.Actor, "import")
}

func TestAnImportRecordsTheBlake3OfWhatItRead(t *testing.T) {
	r := testrig.New(t, "")
	tk.Must(importBundle(r, "the first", "the first"))
	want := tk.Must(verify.Copy(io.Discard, strings.NewReader("the first"))).Blake3
	tk.Equal(t, "the BLAKE3", tk.Must(r.Catalog.Lookup(t.Context(), tk.Name(importName))).Blake3, want)
}

func TestANewNameForHeldContentGetsItsBlake3(t *testing.T) {
	r := testrig.New(t, "")
	held := r.Hold("acme/tools/v0.9.0/a", []byte("the first"))
	tk.Must(importBundle(r, "the first", "the first"))
	tk.Equal(t, "the BLAKE3", tk.Must(r.Catalog.Lookup(t.Context(), tk.Name(importName))).Blake3, held.Blake3)
}
