package delta

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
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

// written returns the version 2 delta between two contents.
func written(t testing.TB, base, target []byte) []byte {
	t.Helper()
	out := fileOf(t, nil)
	h := Header{verify.Bytes(base), verify.Bytes(target)}
	tk.OK(t, Write(t.Context(), out, h, fileOf(t, base), fileOf(t, target)))
	return tk.Must(os.ReadFile(out.Name()))
}

func TestRebuildReadsVersion1(t *testing.T) {
	base := tk.Data(1, 10_000)
	target := tk.Edited(base, 1)
	delta := fileOf(t, roundTrip(t, base, target))
	_, version, err := ReadHeader(delta)
	tk.OK(t, err)
	tk.Equal(t, "the version", version, V1)

	var rebuilt bytes.Buffer
	tk.OK(t, Rebuild(&rebuilt, fileOf(t, base), delta, int64(len(target))))
	tk.Equal(t, "the target", verify.Bytes(rebuilt.Bytes()), verify.Bytes(target))
}

func TestAFewBytesCostNoMoreThanInVersion1(t *testing.T) {
	base := tk.Data(1, 2<<20)
	target := bytes.Clone(base)
	copy(target[1<<20:], "another build")
	v1, v2 := len(roundTrip(t, base, target)), len(written(t, base, target))
	if v2 > v1 {
		t.Errorf("got %d bytes, and %d in version 1", v2, v1)
	}
}

func TestRebuildRefusesWhatDoesNotFit(t *testing.T) {
	base := tk.Data(1, 10_000)
	delta := written(t, base, base[1:])
	rebuild := func(base, delta []byte, size int64) error {
		return Rebuild(io.Discard, fileOf(t, base), fileOf(t, delta), size)
	}
	tk.Is(t, rebuild(base, delta, 10_000), artifact.ErrCorrupt, "not what is needed")
	tk.Is(t, rebuild(base[1:], delta, 9_999), artifact.ErrCorrupt, "not what is needed")
	tk.Is(t, rebuild(base, nil, 9_999), artifact.ErrCorrupt, "damaged")
	tk.Is(t, rebuild(base, delta[:headerSize], 9_999), artifact.ErrCorrupt, "damaged")
}

func TestReadHeaderRefusesWhatItCannotApply(t *testing.T) {
	read := func(data []byte) error {
		_, _, err := ReadHeader(bytes.NewReader(data))
		return err
	}
	sized := func(size int64) Header { return Header{Target: artifact.Blob{Size: size}} }
	tk.OK(t, read(sized(MaxSize2).appendTo(nil, V2)))
	tk.Is(t, read(sized(MaxSize2+1).appendTo(nil, V2)), artifact.ErrCorrupt, "damaged")
	tk.Is(t, read(sized(MaxSize+1).appendTo(nil, V1)), artifact.ErrCorrupt, "damaged")
	tk.Is(t, read(sized(1).appendTo(nil, V2+1)), artifact.ErrCorrupt, "upgrade it")
	tk.Is(t, read([]byte(magic)), artifact.ErrCorrupt, "damaged")
}

func TestWriteRefusesFilesThatTheHeaderDoesNotDescribe(t *testing.T) {
	file := fileOf(t, []byte("content"))
	write := func(size int64) error {
		h := Header{Base: artifact.Blob{Size: 7}, Target: artifact.Blob{Size: size}}
		return Write(t.Context(), fileOf(t, nil), h, file, file)
	}
	tk.Is(t, write(8), artifact.ErrCorrupt, "not the size")
	tk.Is(t, write(MaxSize2+1), artifact.ErrRefused, "limited")
}

func TestTheProofAcceptsOnlyTheTarget(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	proof := &comparer{ctx: ctx, want: bytes.NewReader([]byte("abcdef"))}
	tk.Must(proof.Write([]byte("ab")))
	if _, err := proof.Write([]byte("cx")); err == nil {
		t.Error("a wrong byte was accepted")
	}
	cancel()
	_, err := proof.Write([]byte("ef"))
	tk.Is(t, err, context.Canceled)
}

// These files are never made again. The bases are toy programs, and some plain data.
func TestStoredDeltasOfVersion2StillApply(t *testing.T) {
	for _, name := range []string{"amd64", "arm64", "plain"} {
		path := filepath.Join(tk.Root(), "testdata", "v2", "delta", name)
		packed := tk.Must(os.ReadFile(path + ".base.gz"))
		base := tk.Must(io.ReadAll(tk.Must(gzip.NewReader(bytes.NewReader(packed)))))
		delta := fileOf(t, tk.Must(os.ReadFile(path+".delta")))
		h, _, err := ReadHeader(delta)
		tk.OK(t, err)

		rebuilt := verify.NewHasher()
		tk.OK(t, Rebuild(rebuilt, fileOf(t, base), delta, h.Target.Size))
		tk.Equal(t, name, rebuilt.Blob(), h.Target)
	}
}
