package unpack

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func treeOf(t *testing.T, packed []byte) tree.Tree {
	t.Helper()
	archive := tk.WriteFile(t, filepath.Join(t.TempDir(), "archive"), packed)
	return tk.Must(DescribeFile(archive, verify.Bytes(packed).Digest))
}

func outline(files tree.Tree) string {
	var lines []string
	for _, m := range files.Members {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(m.Path, " ", m.Type, " ", m.Size, " ", m.Target)))
	}
	return strings.Join(lines, ", ")
}

func everyKind(t *testing.T) []byte {
	return packTar(t,
		member{name: "./", mode: fs.ModeDir}, member{name: "empty/", mode: fs.ModeDir},
		member{name: "lib/tool", text: "program", mode: 0o755}, member{name: "hard", link: "./lib/tool"},
		file("twice", "first"), member{name: "early", link: "twice"}, file("./twice", "the second"),
		file("nothing", ""), symlink("soft", "lib/tool"))
}

func TestATreeSaysWhatExtractMakes(t *testing.T) {
	packed := everyKind(t)
	described := treeOf(t, packed)
	tk.OK(t, described.Valid())
	tk.Equal(t, "the tree", outline(described), "early file 5, empty folder 0, hard program 7, lib/tool program 7, "+
		"nothing file 0, soft link 0 lib/tool, twice file 10")

	archive, dir := tk.WriteFile(t, filepath.Join(t.TempDir(), "archive"), packed), t.TempDir()
	tk.Equal(t, "Extract's tree", tk.Must(Extract(archive, described.Archive, dir)).Blob(), described.Blob())
	holds(t, dir, described)
}

func holds(t *testing.T, dir string, files tree.Tree) {
	t.Helper()
	for _, m := range files.Members {
		path := filepath.Join(dir, m.Path)
		mode := tk.Must(os.Lstat(path)).Mode()
		tk.Equal(t, m.Path+" is a folder", mode.IsDir(), m.Type == tree.Folder)
		tk.Equal(t, m.Path+" is a link", mode&fs.ModeSymlink != 0, m.Type == tree.Link)
		if m.IsFile() {
			tk.OK(t, m.Sums().CheckFile(path))
			tk.Equal(t, m.Path+" may be run", mode&0o100 != 0, m.Type == tree.Program && runtime.GOOS != "windows")
		}
	}
}

func TestATarAndAZipOfTheSameFilesListTheSame(t *testing.T) {
	files := []member{file("b", "two"), {name: "a/tool", text: "one", mode: 0o755}}
	tk.Equal(t, "the members",
		fmt.Sprint(treeOf(t, packZip(t, files...)).Members), fmt.Sprint(treeOf(t, packTar(t, files...)).Members))
}

func TestAssembleAsksForEachContentOnce(t *testing.T) {
	files, dir := treeOf(t, everyKind(t)), t.TempDir()
	texts := map[int64]string{5: "first", 7: "program", 10: "the second"}
	var asked atomic.Int64
	tk.OK(t, Assemble(t.Context(), files, dir, func(_ context.Context, m tree.Member, f *os.File) error {
		asked.Add(1)
		_, err := f.WriteString(texts[m.Size])
		return err
	}))
	tk.Equal(t, "files asked for", asked.Load(), 3)
	holds(t, dir, files)
}

func TestAssembleNamesTheFileThatFailed(t *testing.T) {
	fail := func(context.Context, tree.Member, *os.File) error { return fault.Unavailable("away") }
	err := Assemble(t.Context(), treeOf(t, packTar(t, file("a/b", "x"))), t.TempDir(), fail)
	tk.Is(t, err, artifact.ErrUnavailable, "a/b: away")
}

func TestAssembleRefusesLinksThatLeadOutTogether(t *testing.T) {
	files := treeOf(t, packTar(t, symlink("d/up", ".."), symlink("l", "d/up/..")))
	tk.OK(t, files.Valid())
	tk.Is(t, Assemble(t.Context(), files, t.TempDir(), nil), artifact.ErrCorrupt, "leads outside the folder")
}

func TestAHardLinkToNothingIsCorrupt(t *testing.T) {
	archive := tk.WriteFile(t, filepath.Join(t.TempDir(), "archive"), packTar(t, member{name: "a", link: "b"}))
	_, err := DescribeFile(archive, artifact.Digest{})
	tk.Is(t, err, artifact.ErrCorrupt, "does not come before it")
}

func TestAnArchivePastALimitIsRefusedBeforeItIsWritten(t *testing.T) {
	var header bytes.Buffer
	tk.OK(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "huge", Size: tree.MaxBytes + 1}))
	_, dir, err := extract(t, "a.tar.gz", fakehub.Gzip(header.Bytes()))
	tk.Is(t, err, artifact.ErrRefused, "over the limit of 200000 entries or 16 GiB")
	tk.Equal(t, "files that were made", len(tk.Must(os.ReadDir(dir))), 0)
}
