package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// member is an entry of a test's archive. With a link and a regular mode it is a hard link.
type member struct {
	name, text, link string
	mode             fs.FileMode
}

func file(name, text string) member { return member{name: name, text: text, mode: 0o644} }
func symlink(name, target string) member {
	return member{name: name, link: target, mode: fs.ModeSymlink}
}

func packTar(t *testing.T, members ...member) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	types := map[fs.FileMode]byte{
		0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, fs.ModeDevice: tar.TypeBlock,
	}
	for _, m := range members {
		h := tar.Header{Name: m.name, Linkname: m.link, Size: int64(len(m.text)), Mode: int64(m.mode.Perm())}
		h.Typeflag = types[m.mode.Type()]
		if m.link != "" && m.mode.IsRegular() {
			h.Typeflag = tar.TypeLink
		}
		tk.OK(t, w.WriteHeader(&h))
		tk.Must(w.Write([]byte(m.text)))
	}
	tk.OK(t, w.Close())
	return fakehub.Gzip(packed.Bytes())
}

func packZip(t *testing.T, members ...member) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, m := range members {
		h := zip.FileHeader{Name: m.name}
		h.SetMode(m.mode)
		tk.Must(tk.Must(w.CreateHeader(&h)).Write([]byte(m.text + m.link)))
	}
	tk.OK(t, w.Close())
	return packed.Bytes()
}

var formats = map[string]func(*testing.T, ...member) []byte{"a.tar.gz": packTar, "a.zip": packZip}

// extract unpacks into a new folder, and fails the test if anything appears beside that.
func extract(t *testing.T, name string, packed []byte) (archive, dir string, err error) {
	t.Helper()
	outer := t.TempDir()
	archive, dir = tk.WriteFile(t, filepath.Join(outer, name), packed), filepath.Join(outer, "in")
	tk.OK(t, os.Mkdir(dir, 0o755))
	_, err = Extract(archive, verify.Bytes(packed).Digest, dir)
	tk.Equal(t, "entries beside the folder", len(tk.Must(os.ReadDir(outer))), 2)
	return archive, dir, err
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	tk.OK(t, err)
	return string(data)
}

func TestFilesAreUnpacked(t *testing.T) {
	for name, pack := range formats {
		t.Run(name, func(t *testing.T) {
			folder := member{name: "folder/", mode: fs.ModeDir | 0o755}
			_, dir, err := extract(t, name,
				pack(t, file("./top", "one"), file("a/b/deep", "two"), file("empty", ""), folder))
			tk.OK(t, err)
			for path, want := range map[string]string{"top": "one", "a/b/deep": "two", "empty": ""} {
				tk.Equal(t, path, read(t, dir, path), want)
			}
			tk.Equal(t, "the folder's type", tk.Must(os.Stat(filepath.Join(dir, "folder"))).Mode().Type(), fs.ModeDir)
		})
	}
}

func TestOnlyExecutablesStayExecutable(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no such mode here")
	}
	for name, pack := range formats {
		_, dir, err := extract(t, name, pack(t, member{name: "tool", text: "x", mode: 0o777}, file("text", "x")))
		tk.OK(t, err)
		for path, want := range map[string]fs.FileMode{"tool": 0o700, "text": 0o600} {
			// The rest depends on the umask.
			tk.Equal(t, name+": mode of "+path, tk.Must(os.Stat(filepath.Join(dir, path))).Mode()&0o722, want)
		}
	}
}

func TestLinksWithinTheFolderAreKept(t *testing.T) {
	hard := member{name: "hard", link: "lib/tool"}
	packed := packTar(t, file("lib/tool", "one"), symlink("bin/soft", "../lib/tool"), hard)
	_, dir, err := extract(t, "a.tar.gz", packed)
	tk.OK(t, err)
	tk.Equal(t, "the link's target", filepath.ToSlash(tk.Must(os.Readlink(filepath.Join(dir, "bin/soft")))),
		"../lib/tool")
	tk.Equal(t, "the hard link", read(t, dir, "hard"), "one")
}

func TestAZipsLinkBecomesAFile(t *testing.T) {
	_, dir, err := extract(t, "a.zip", packZip(t, symlink("l", "..")))
	tk.OK(t, err)
	tk.Equal(t, "its content", read(t, dir, "l"), "..")
}

func TestNamesCannotLeaveTheFolder(t *testing.T) {
	for name, pack := range formats {
		for _, path := range []string{"../out", "a/../../out", "/out", `..\out`} {
			_, _, err := extract(t, name, pack(t, file(path, "x")))
			tk.Is(t, err, artifact.ErrCorrupt, "leads outside the folder")
		}
	}
}

func TestLinksCannotLeaveTheFolder(t *testing.T) {
	const outside, both = "leads outside the folder", "both a folder and a file or link"
	for name, c := range map[string]struct {
		members []member
		want    string
	}{
		"link":                 {[]member{symlink("l", ".."), file("l/out", "")}, outside},
		"hard link":            {[]member{{name: "l", link: "../a.tar.gz"}}, outside},
		"device":               {[]member{{name: "d", mode: fs.ModeDevice}}, "not a file, a folder or a link"},
		"chain of links":       {[]member{symlink("d/up", ".."), symlink("l", "d/up/.."), file("l/out", "")}, both},
		"below a link":         {[]member{file("d/a", ""), symlink("l", "d"), file("l/b", "")}, both},
		"a file over a folder": {[]member{file("d/a", ""), file("d", "")}, both},
		"chain left behind":    {[]member{symlink("d/up", ".."), symlink("l", "d/up/..")}, outside},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := extract(t, "a.tar.gz", packTar(t, c.members...))
			if err == nil {
				t.Fatalf("got no error, want one that says %q", c.want)
			}
			tk.Contains(t, err.Error(), c.want)
		})
	}
}

func TestACutOrEmptyArchiveIsCorrupt(t *testing.T) {
	for name, pack := range formats {
		whole := pack(t, file("a", string(tk.Data(1, 1000))))
		_, _, err := extract(t, name, whole[:len(whole)/2])
		tk.Is(t, err, artifact.ErrCorrupt, "cut or damaged")
		_, _, err = extract(t, name, pack(t))
		tk.Is(t, err, artifact.ErrCorrupt, "empty")
	}
}
