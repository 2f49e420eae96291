package verify_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var text = verify.Bytes([]byte("text"))

func TestAReaderEndsCleanlyOnlyWithTheRightBytes(t *testing.T) {
	tk.Equal(t, "the bytes", string(tk.Must(io.ReadAll(verify.Reader(strings.NewReader("text"), text)))), "text")
	for _, wrong := range []string{"", "tex", "test", "text and more"} {
		_, err := io.ReadAll(verify.Reader(strings.NewReader(wrong), text))
		tk.Is(t, err, artifact.ErrCorrupt, text.Digest.String())
	}
}

func TestGunzipContentWantsExactlyTheContent(t *testing.T) {
	tk.OK(t, verify.GunzipContent(io.Discard, bytes.NewReader(packed), text))
	for content, want := range map[string]string{"test": "expected 4 bytes with", "texts": "more than the expected 4"} {
		err := verify.GunzipContent(io.Discard, bytes.NewReader(fakehub.Gzip([]byte(content))), text)
		tk.Is(t, err, artifact.ErrCorrupt, want)
	}
}

func TestContentOfSeveralBuffersArrivesInOrder(t *testing.T) {
	content := tk.Data(1, 1<<20+7)
	var out bytes.Buffer
	r := bytes.NewReader(fakehub.Gzip(content))
	got, err := verify.Asset(tk.Name("a/b/v1/a.gz"), r, &out, verify.DefaultLimits)
	tk.OK(t, err)
	tk.Equal(t, "what is described", got.Content, verify.Bytes(content))
	tk.Equal(t, "what is written", verify.Bytes(out.Bytes()), verify.Bytes(content))
}

func TestAnAssetOverALimitIsRefused(t *testing.T) {
	for want, limits := range map[string]verify.Limits{
		"for an asset":         {Asset: int64(len(packed)) - 1, Content: 4},
		"decompresses to more": {Asset: int64(len(packed)), Content: 3},
	} {
		_, err := verify.Asset(tk.Name("a/b/v1/a.gz"), bytes.NewReader(packed), io.Discard, limits)
		tk.Is(t, err, artifact.ErrRefused, want)
	}
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	outage := errors.New("the connection was reset")
	for _, asset := range []string{"a.gz", "a.tar.gz", "a.zip", "a.txt"} {
		r := io.MultiReader(bytes.NewReader(packed[:12]), iotest.ErrReader(outage))
		_, err := verify.Asset(tk.Name("a/b/v1/"+asset), r, io.Discard, verify.DefaultLimits)
		tk.Equal(t, asset, err, outage)
	}
}

func TestAWritersErrorComesBackAsItIs(t *testing.T) {
	r, closed := io.Pipe()
	tk.OK(t, r.Close())
	_, err := verify.Asset(tk.Name("a/b/v1/a.gz"), bytes.NewReader(packed), closed, verify.DefaultLimits)
	tk.Equal(t, "the error", err, io.ErrClosedPipe)
}

func TestAZipMustHaveItsEnd(t *testing.T) {
	whole := fakehub.Zip(map[string][]byte{"a": tk.Data(1, 1<<20)})
	_, _, err := read("a.zip", whole)
	tk.OK(t, err)
	_, _, err = read("a.zip", whole[:len(whole)-30])
	tk.Is(t, err, artifact.ErrCorrupt, "not a whole zip")
}
