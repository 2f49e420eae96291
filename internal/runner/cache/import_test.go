package cache_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func frozenBundle() ([]byte, bundle.Keys) {
	dir := filepath.Join(tk.Root(), "testdata", "v1")
	keys := tk.Must(bundle.LoadKeys([]string{filepath.Join(dir, "bundle.pub")}))
	return tk.Must(os.ReadFile(filepath.Join(dir, "bundle.tar"))), keys
}

func TestABundleIsImportedOnce(t *testing.T) {
	c := newCache(t)
	data, keys := frozenBundle()
	added := tk.Must(c.Import(t.Context(), bytes.NewReader(data), keys))
	if len(added) == 0 {
		t.Fatal("nothing was added")
	}
	tk.Equal(t, "files", len(c.List()), len(added))
	for _, f := range added {
		tk.OK(t, f.Check())
	}
	tk.Equal(t, "added the second time", len(tk.Must(c.Import(t.Context(), bytes.NewReader(data), keys))), 0)
}

func TestACutBundleAddsNothing(t *testing.T) {
	c := newCache(t)
	data, keys := frozenBundle()
	_, err := c.Import(t.Context(), bytes.NewReader(data[:len(data)-2048]), keys)
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Equal(t, "files", len(c.List()), 0)
}

func TestTheLastDecisionOnASubjectCounts(t *testing.T) {
	f := artifact.Record{Name: program, Content: verify.Bytes([]byte("x"))}
	block := wire.Event{ID: "2", Kind: wire.Block, Subject: f.Content.Digest.String()}
	for liftedBy, want := range map[string]bool{"1": true, "3": false} {
		c := newCache(t)
		lift := wire.Event{ID: liftedBy, Kind: wire.Block, Subject: block.Subject, Lifted: true}
		tk.OK(t, atomicfile.WriteJSON(filepath.Join(c.Dir, "decisions.json"), 0o644, []wire.Event{block, lift}))
		tk.Equal(t, fmt.Sprint("blocked by 2 and lifted by ", liftedBy), c.Decisions().Blocks(f), want)
	}
}

func TestOnlyASourceFromABundleHasItsLatestHere(t *testing.T) {
	c := newCache(t)
	for _, tag := range []string{"v1.9.0", "v1.10.0", "v2.0.0-rc.1"} {
		put(t, c, tk.Name("acme/tools/"+tag+"/a.gz"), tag)
	}
	_, ok := c.ImportedLatest("acme/tools")
	tk.Equal(t, "known before any import", ok, false)

	define := wire.Event{ID: "1", Kind: wire.Define, Subject: "acme/tools"}
	tk.OK(t, atomicfile.WriteJSON(filepath.Join(c.Dir, "decisions.json"), 0o644, []wire.Event{define}))
	tag, _ := c.ImportedLatest("acme/tools")
	tk.Equal(t, "the latest", tag, "v1.10.0")
}
