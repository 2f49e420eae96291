package cache_test

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

func TestAnImportSaysWhatAnIndexGivesAndAnOlderOneUndoesNothing(t *testing.T) {
	t.Setenv(bundle.PasswordVariable, "")
	site := filepath.Join(t.TempDir(), "site")
	tk.Must(bundle.GenerateKey(site))
	key, keys := tk.Must(bundle.LoadPrivateKey(site+".key")), tk.Must(bundle.LoadKeys([]string{site + ".pub"}))
	address := tk.Must(download.Parse("https://charts.test/index.yaml"))
	c := &cache.Cache{Dir: t.TempDir()}
	bring := func(text string, day int) artifact.Name {
		blob := verify.Bytes([]byte(text))
		name := address.NameOf(blob.Digest)
		inv := bundle.NewInventory()
		inv.Records = []artifact.Record{{Name: name, Content: blob, Original: blob}}
		inv.Objects = []bundle.Object{{Path: "objects/a", Blob: blob, Encoding: bundle.Original, Content: blob}}
		inv.References = []download.Reference{{URL: address, Name: name, Time: time.Time{}.AddDate(2000, 0, day)}}
		var file bytes.Buffer
		open := func(bundle.Object) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		tk.OK(t, bundle.Write(&file, inv, []byte("{}"), key, open))
		_, err := c.Import(t.Context(), &file, keys)
		tk.OK(t, err)
		return name
	}
	bring("the second", 2)
	newest := bring("the third", 3)
	tk.Equal(t, "files", len(c.List()), 1)
	bring("the first", 1)
	reference, _ := c.Reference(address)
	tk.Equal(t, "the index", reference.Name, newest)
}
