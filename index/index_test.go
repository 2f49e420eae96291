package index

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestDamageNeverShowsAsAWrongRecord(t *testing.T) {
	file := filepath.Join(t.TempDir(), "index.db")
	x, blob := tk.Must(Open(file)), verify.Bytes([]byte("x"))
	early := artifact.Record{Name: tk.Name("a/b/v1/c.gz"), Content: blob, Original: blob, FirstSeen: time.Unix(1, 0).UTC(), From: "somewhere", Private: true}
	late := early
	late.FirstSeen = time.Unix(2, 0).UTC()
	tk.OK(t, x.Add(late, early, late))
	tk.Equal(t, "records, earliest first", slices.Equal(tk.Must(x.Records(early.Name)), []artifact.Record{early, late}), true)
	tk.Equal(t, "assets in the release", tk.Must(x.Releases())[0].Assets, 1)
	_, err := Open(file)
	tk.Is(t, err, artifact.ErrUnavailable, "in use")
	tk.OK(t, x.Close())

	tk.WriteFile(t, file, bytes.ReplaceAll(tk.Must(os.ReadFile(file)), []byte("somewhere"), []byte("elsewhere")))
	x = tk.Must(Open(file))
	defer x.Close()
	_, err = x.Records(early.Name)
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.OK(t, x.Reset())
	tk.Equal(t, "records after a reset", len(tk.Must(x.Records(early.Name))), 0)
}
