package unpack

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/testkit"
)

func TestArchivesCannotLeaveTheirFolder(t *testing.T) {
	link := func(name, target string) tar.Header {
		return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	for name, headers := range map[string][]tar.Header{
		"parent": {{Name: "../out"}}, "absolute": {{Name: "/out"}}, "link": {link("l", ".."), {Name: "l/out"}},
		"hard link": {{Name: "l", Linkname: "../a.tar.gz", Typeflag: tar.TypeLink}}, "device": {{Name: "d", Typeflag: tar.TypeChar}},
		"chain of links": {link("d/up", ".."), link("l", "d/up/.."), {Name: "l/out"}}, "chain left behind": {link("d/up", ".."), link("l", "d/up/..")},
	} {
		var packed bytes.Buffer
		w := tar.NewWriter(&packed)
		for _, h := range headers {
			tk.OK(t, w.WriteHeader(&h))
		}
		tk.OK(t, w.Close())
		outer := t.TempDir()
		tk.OK(t, os.Mkdir(filepath.Join(outer, "in"), 0o755))
		if Extract(tk.WriteFile(t, filepath.Join(outer, "a.tar.gz"), fakehub.Gzip(packed.Bytes())), filepath.Join(outer, "in")) == nil {
			t.Errorf("%s was accepted", name)
		}
		tk.Equal(t, name+": entries beside the folder", len(tk.Must(os.ReadDir(outer))), 2)
	}
}
