package verify_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func read(asset string, data []byte) (unpacked string, original artifact.Blob, err error) {
	var out bytes.Buffer
	r, err := verify.Asset(tk.Name("a/b/v1/"+asset), bytes.NewReader(data), &out, verify.DefaultLimits)
	return out.String(), r.Original, err
}

var (
	packed  = fakehub.Gzip([]byte("text"))
	padding = make([]byte, 10240)
)

func TestSoundBytesAreKept(t *testing.T) {
	for asset, c := range map[string]struct {
		data     []byte
		unpacked string
	}{
		"empty.txt":        {nil, ""},
		"empty.log.gz":     {fakehub.Gzip(nil), ""},
		"pulumi-padded.gz": {slices.Concat(packed, padding), "text"},
		"padded.tar.gz":    {slices.Concat(fakehub.TarGz(nil), padding), ""},
		"members.gz":       {slices.Concat(packed, fakehub.Gzip(nil), packed), "texttext"},
		"comment.md":       {[]byte("<!-- generated -->\n# Notes"), ""},
		"centred.md":       {[]byte(`<p align="center">Notes</p>`), ""},
		"report.HTM":       {[]byte("<!DOCTYPE html>"), ""},
	} {
		t.Run(asset, func(t *testing.T) {
			unpacked, original, err := read(asset, c.data)
			tk.OK(t, err)
			tk.Equal(t, "the content", unpacked, c.unpacked)
			tk.Equal(t, "the original", original, verify.Bytes(c.data))
		})
	}
}

func TestBytesThatCannotBeWhatTheNameSays(t *testing.T) {
	for asset, data := range map[string][]byte{
		"empty.gz":         nil,
		"empty.exe":        nil,
		"a.tar.xz":         []byte("<h1>Access denied</h1>"),
		"empty.zip":        nil,
		"pulumi-empty.gz":  fakehub.Gzip(nil),
		"nothing.tar.gz":   fakehub.Gzip(nil),
		"zeros.gz":         padding,
		"cut.gz":           packed[:len(packed)-1],
		"cut-in-header.gz": slices.Concat(packed, packed[:4]),
		"trailing.gz":      slices.Concat(packed, padding, []byte("more")),
		"checksums.txt":    []byte("\uFEFF\n<!-- proxy -->\n<HTML lang=en>Sign in"),
		"notes.md":         []byte("<!doctype html>Sign in"),
	} {
		t.Run(asset, func(t *testing.T) {
			_, _, err := read(asset, data)
			tk.Is(t, err, artifact.ErrCorrupt)
		})
	}
}
