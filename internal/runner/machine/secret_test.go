package machine_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestASecretCanBeReadUntilItIsRemoved(t *testing.T) {
	dir := t.TempDir()
	path, remove, err := machine.SecretFile(dir, "secret", []byte("hunter2"))
	tk.OK(t, err)
	tk.Equal(t, "path", path, filepath.Join(dir, "secret"))
	tk.Equal(t, "first read", string(tk.Must(os.ReadFile(path))), "hunter2")
	tk.Equal(t, "second read", string(tk.Must(os.ReadFile(path))), "hunter2")

	remove()
	tk.Equal(t, "files left", len(tk.Must(os.ReadDir(dir))), 0)
}

func TestOnLinuxAChildReadsASecretThatIsOnNoDisk(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has files in memory")
	}
	path, remove, err := machine.SecretFile(t.TempDir(), "secret", []byte("hunter2"))
	tk.OK(t, err)
	defer remove()

	tk.Equal(t, "what is on disk", tk.Must(os.Lstat(path)).Mode().Type(), fs.ModeSymlink)
	tk.Equal(t, "permissions", tk.Must(os.Stat(path)).Mode().Perm(), 0o600)
	tk.Equal(t, "the child read", string(tk.Must(exec.Command("cat", path).Output())), "hunter2")
}

func TestASecretIsNotWrittenThroughALinkThatWasLeft(t *testing.T) {
	dir := t.TempDir()
	other := tk.WriteFile(t, filepath.Join(dir, "other"), "untouched")
	tk.OK(t, os.Symlink(other, filepath.Join(dir, "secret")))

	path, remove, err := machine.SecretFile(dir, "secret", []byte("hunter2"))
	tk.OK(t, err)
	defer remove()
	tk.Equal(t, "the secret", string(tk.Must(os.ReadFile(path))), "hunter2")
	tk.Equal(t, "the link's target", string(tk.Must(os.ReadFile(other))), "untouched")
}

func TestASecretNeedsItsFolder(t *testing.T) {
	_, _, err := machine.SecretFile(filepath.Join(t.TempDir(), "absent"), "secret", nil)
	tk.Is(t, err, fs.ErrNotExist, "absent")
}
