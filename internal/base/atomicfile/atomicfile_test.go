package atomicfile_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func holds(t *testing.T, path, want string) {
	t.Helper()
	tk.Equal(t, "the file", string(tk.Must(os.ReadFile(path))), want)
}

func TestAFileKeepsItsOldBytesUntilTheNewAreWhole(t *testing.T) {
	dir := t.TempDir()
	path := tk.WriteFile(t, filepath.Join(dir, "file"), "old")
	writeThen := func(result error) error {
		return atomicfile.Write(path, 0o600, func(w io.Writer) error {
			tk.Must(io.WriteString(w, "new"))
			holds(t, path, "old")
			return result
		})
	}
	tk.Is(t, writeThen(io.ErrUnexpectedEOF), io.ErrUnexpectedEOF)
	holds(t, path, "old")
	tk.OK(t, writeThen(nil))
	holds(t, path, "new")
	tk.Equal(t, "files in the folder", len(tk.Must(os.ReadDir(dir))), 1)
}

func TestCommitMakesFoldersAndOutlastsDiscard(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a", "b", "program")
	f := tk.Must(atomicfile.New(dir))
	tk.Must(f.Write([]byte("text")))
	tk.Must(f.WriteAt([]byte("n"), 0))
	tk.OK(t, f.Commit(path, 0o755))
	f.Discard()
	holds(t, path, "next")
	tk.Equal(t, "mode", tk.Must(os.Stat(path)).Mode().Perm(), 0o755)
}

func TestAFailedCommitLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	inside := tk.WriteFile(t, filepath.Join(dir, "folder", "file"), "kept")
	tk.Is(t, atomicfile.WriteBytes(filepath.Dir(inside), 0o600, []byte("text")), fs.ErrExist)
	holds(t, inside, "kept")
	tk.Equal(t, "files in the folder", len(tk.Must(os.ReadDir(dir))), 1)
}

func TestAnUnsyncedFileAppearsWholeWithItsFolders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "file")
	tk.OK(t, atomicfile.WriteUnsynced(path, 0o644, []byte("first")))
	tk.OK(t, atomicfile.WriteUnsynced(path, 0o644, []byte("second")))
	tk.Equal(t, "its text", string(tk.Must(os.ReadFile(path))), "second")
	tk.Equal(t, "files in its folder", len(tk.Must(os.ReadDir(filepath.Dir(path)))), 1)
}
