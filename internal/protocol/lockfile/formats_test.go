package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func frozen(version string) string {
	return string(tk.Must(os.ReadFile("../../../testdata/" + version + "/planton.lock")))
}

func readText(t *testing.T, text string) (*Lock, error) {
	return Read(tk.WriteFile(t, filepath.Join(t.TempDir(), FileName), text))
}

func written(t *testing.T, l *Lock) string {
	path := filepath.Join(t.TempDir(), FileName)
	tk.OK(t, l.Write(path))
	return string(tk.Must(os.ReadFile(path)))
}

func TestEachFormatIsWrittenAsItIsRead(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		tk.Equal(t, version, written(t, tk.Must(readText(t, frozen(version)))), frozen(version))
	}
}

func TestMovingToTheFirstFormatKeepsEveryDigestAndNothingElse(t *testing.T) {
	l := tk.Must(readText(t, frozen("v2")))
	l.Format = FirstFormat
	plain := tk.Must(readText(t, written(t, l))).Pins(nil)
	for i, pin := range l.Pins(nil) {
		tk.Equal(t, "the pin", plain[i], Pin{Name: pin.Name, Digest: pin.Digest})
	}
	tk.Equal(t, "the lock that was written", l.Plugins[0].Files[0].Tree.IsZero(), false)
}

func TestAnEditedLockIsRefused(t *testing.T) {
	sum := "blake3: " + artifact.Blake3{1}.String()
	for _, c := range []struct{ text, want string }{
		{strings.Replace(frozen("v1"), "digest:", sum+"\n        digest:", 1), "keys that format 1 lacks"},
		{strings.Replace(frozen("v2"), "format: 2", "format: 1", 1), "entries"},
		{strings.Replace(frozen("v1"), "format: 1", "format: 2", 1), "components"},
		{strings.Replace(frozen("v2"), "format: 2", "format: 3", 1), "upgrade it"},
		{strings.Replace(frozen("v2"), "kind: cli", "kind: other", 1), "not component, plugin, module"},
		{strings.Replace(frozen("v2"), "kind: plugin", "kind: component", 1), "is not the asset"},
		{strings.Replace(frozen("v2"), "blake3: ", "blake3: 0", 1), "not a BLAKE3 sum"},
		{strings.Replace(frozen("v2"), "size: ", "size: -", 1), "not a whole number"},
	} {
		_, err := readText(t, c.text)
		tk.Is(t, err, fault.ErrInvalid, c.want)
	}
}

func TestABlake3CountsOnlyFromWhoeverGaveTheDigest(t *testing.T) {
	component, archive := tk.Name("a/b/v1/a.gz"), tk.Name("a/b/v1/a.tar.gz")
	r := artifact.Record{Content: verify.Bytes(nil), Blake3: artifact.Blake3{1}}
	locked := artifact.Blake3{2}
	for name, c := range map[string]struct {
		pin  Pin
		want artifact.Blake3
	}{
		"no digest":      {Pin{Name: component}, r.Blake3},
		"a digest alone": {Pin{Name: component, Digest: r.Content.Digest}, artifact.Blake3{}},
		"both":           {Pin{Name: component, Digest: r.Content.Digest, Blake3: locked}, locked},
		"an archive":     {Pin{Name: archive}, artifact.Blake3{}},
	} {
		tk.Equal(t, name, c.pin.Want(r), verify.Sums{Blob: r.Content, Blake3: c.want})
	}
}
