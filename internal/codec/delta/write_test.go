package delta

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func fileOf(t testing.TB, data []byte) *os.File {
	t.Helper()
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "file"), data)
	f := tk.Must(os.OpenFile(path, os.O_RDWR, 0))
	t.Cleanup(func() { f.Close() })
	return f
}

func TestWriteAndRebuild(t *testing.T) {
	data := tk.Data(1, 100_000)
	for _, pair := range [][2][]byte{{data, tk.Edited(data, 1)}, {nil, data}, {data, nil}, {nil, nil}} {
		want := Header{verify.Bytes(pair[0]), verify.Bytes(pair[1])}
		base, out := fileOf(t, pair[0]), fileOf(t, nil)
		tk.OK(t, Write(t.Context(), out, want, base, fileOf(t, pair[1])))

		got, version, err := ReadHeader(out)
		tk.OK(t, err)
		tk.Equal(t, "the header", got, want)
		tk.Equal(t, "the version", version, V2)

		var rebuilt bytes.Buffer
		tk.OK(t, Rebuild(&rebuilt, base, out, want.Target.Size))
		tk.Equal(t, "the target", verify.Bytes(rebuilt.Bytes()), want.Target)
	}
}
