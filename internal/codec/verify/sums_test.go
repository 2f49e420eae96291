package verify_test

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"lukechampine.com/blake3"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func sumsOf(data []byte) verify.Sums {
	return verify.Sums{Blob: verify.Bytes(data), Blake3: blake3.Sum256(data)}
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func TestAFileIsHashedInPiecesAsItWouldBeWhole(t *testing.T) {
	const piece = 256 << 10
	data := tk.Data(1, 5*piece+1)
	path := filepath.Join(t.TempDir(), "file")
	for _, size := range []int{
		0, 1, 1024, piece, piece + 1, piece + 1024, piece + 1025, piece + 16<<10 + 1,
		2 * piece, 3 * piece, 4*piece + 1, len(data),
	} {
		got, sum, err := verify.Blake3File(tk.WriteFile(t, path, data[:size]))
		tk.OK(t, err)
		tk.Equal(t, "the size", got, int64(size))
		tk.Equal(t, fmt.Sprint("the sum of ", size, " bytes"), sum, blake3.Sum256(data[:size]))
	}
}

func TestCopyTakesBothSums(t *testing.T) {
	data := tk.Data(1, 1<<20+7)
	var out bytes.Buffer
	tk.Equal(t, "the sums", tk.Must(verify.Copy(&out, iotest.HalfReader(bytes.NewReader(data)))), sumsOf(data))
	tk.Equal(t, "what is written", verify.Bytes(out.Bytes()), verify.Bytes(data))
}

func TestCopyDoesNotTakeAFailureThatWrapsEOFForTheEnd(t *testing.T) {
	_, err := verify.Copy(io.Discard, iotest.ErrReader(fault.Unavailable("the connection: %w", io.EOF)))
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestOnlyTheRightBytesPassEitherSum(t *testing.T) {
	data := tk.Data(1, 100_000)
	flipped := slices.Clone(data)
	flipped[50_000] ^= 1
	path := filepath.Join(t.TempDir(), "file")
	for _, want := range []verify.Sums{sumsOf(data), sumsOf(data).WithoutBlake3()} {
		tk.Equal(t, "the sums", tk.Must(want.Write(io.Discard, writing(data))), sumsOf(data))
		tk.OK(t, want.CheckFile(tk.WriteFile(t, path, data)))
		for _, wrong := range [][]byte{flipped, data[1:], slices.Concat(data, []byte{0}), nil} {
			_, err := want.Write(io.Discard, writing(wrong))
			tk.Is(t, err, artifact.ErrCorrupt)
			tk.Is(t, want.CheckFile(tk.WriteFile(t, path, wrong)), artifact.ErrCorrupt, want.Blob.Digest.String())
		}
	}
}

func TestNoMoreIsWrittenThanIsExpected(t *testing.T) {
	var out bytes.Buffer
	_, err := sumsOf([]byte("ab")).Write(&out, writing([]byte("abc")))
	tk.Is(t, err, artifact.ErrCorrupt, "more than the expected 2 bytes")
	tk.Equal(t, "what is written", out.String(), "")
}

func TestAWrongBlake3BesideTheRightSHA256IsNamed(t *testing.T) {
	want := verify.Sums{Blob: verify.Bytes([]byte("a")), Blake3: artifact.Blake3{1}}
	tk.Is(t, want.CheckFile(tk.WriteFile(t, filepath.Join(t.TempDir(), "a"), "a")), artifact.ErrCorrupt, "blake3:01")
}

func TestAnAssetsBlake3IsThatOfItsContent(t *testing.T) {
	text := []byte("text")
	archive := fakehub.TarGz(map[string][]byte{"a": text})
	for asset, c := range map[string]struct{ published, content []byte }{
		"a.gz": {fakehub.Gzip(text), text}, "a.txt": {text, text}, "a.tar.gz": {archive, archive},
	} {
		name := tk.Name("a/b/v1/" + asset)
		r := tk.Must(verify.Asset(name, bytes.NewReader(c.published), io.Discard, verify.DefaultLimits))
		tk.Equal(t, asset, verify.SumsOf(r), sumsOf(c.content))
	}
}
