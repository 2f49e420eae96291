//go:build unix

package machine_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestCheckWritableMakesTheFolderAndLeavesItEmpty(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	tk.OK(t, machine.CheckWritable(dir))
	tk.Equal(t, "entries", len(tk.Must(os.ReadDir(dir))), 0)
}

func TestAFileIsNoWritableFolder(t *testing.T) {
	file := tk.WriteFile(t, filepath.Join(t.TempDir(), "file"), "")
	tk.Is(t, machine.CheckWritable(file), syscall.ENOTDIR)
}

func TestEmptyDirRemovesWhatWasThere(t *testing.T) {
	dir := t.TempDir()
	tk.WriteFile(t, filepath.Join(dir, "left", "over"), "")
	tk.OK(t, machine.EmptyDir(dir, 0o700))
	tk.Equal(t, "entries", len(tk.Must(os.ReadDir(dir))), 0)
}

func TestAMissingTempFolderNamesItsVariable(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := machine.MakeTempDir()
	tk.Is(t, err, fs.ErrNotExist, "set TMPDIR")
}

func TestASocketFitsWhateverTheTempFolder(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	tk.OK(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	dir := tk.Must(machine.MakeSocketDir())
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "host"))
	tk.OK(t, err)
	listener.Close()
}
