//go:build unix

package installed

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

func unrecorded(t *testing.T, program []byte) (Folder, string) {
	f := Folder{Dir: filepath.Join(t.TempDir(), "plugin"), Program: "program"}
	return f, tk.WriteFile(t, f.path(f.Program), program)
}

func recorded(t *testing.T) (Folder, string) {
	f, program := unrecorded(t, []byte("sound"))
	tk.WriteFile(t, f.path("node_modules/package.js"), "generated")
	tk.OK(t, f.Record(deltabase.Archive{Record: artifact.Record{Content: verify.Bytes(nil)}}, false))
	return f, program
}

func TestOnlyAThoroughCheckReadsAFileThatKeptItsTime(t *testing.T) {
	f, program := recorded(t)
	tk.OK(t, f.Check(Quick)) // the first reads every file
	modified := tk.Must(os.Stat(program)).ModTime()
	tk.WriteFile(t, program, "wrong")
	tk.OK(t, os.Chtimes(program, modified, modified))
	tk.OK(t, f.Check(Quick))
	tk.Is(t, f.Check(Thorough), artifact.ErrCorrupt, "has changed")
}

func TestARestoredFolderIsSound(t *testing.T) {
	f, program := recorded(t)
	tk.OK(t, os.Chtimes(program, time.Time{}, time.Unix(1, 0)))
	tk.WriteFile(t, f.path("added"), "by the plugin")
	tk.OK(t, os.RemoveAll(f.path("node_modules")))
	tk.OK(t, f.Check(Quick))
}

func TestModesAreRestoredFromTheTopDown(t *testing.T) {
	f, program := recorded(t)
	tk.OK(t, os.Chmod(program, 0o644))
	tk.OK(t, os.Chmod(f.Dir, 0o644))
	tk.Is(t, f.Check(Quick), artifact.ErrCorrupt, "lost its mode")
	f.RestoreModes()
	tk.OK(t, f.Check(Quick))
}

func TestModesAreRestoredWithoutARecord(t *testing.T) {
	f, _ := unrecorded(t, []byte("sound"))
	for name, text := range map[string]string{"script": "#!/bin/sh\n", "README": "text"} {
		tk.OK(t, os.WriteFile(f.path(name), []byte(text), 0o644))
	}
	f.RestoreModes()
	tk.Equal(t, "the script's execute bit", tk.Must(os.Stat(f.path("script"))).Mode()&0o100, 0o100)
	tk.Equal(t, "the README's execute bit", tk.Must(os.Stat(f.path("README"))).Mode()&0o100, 0)
}

func TestACutExecutableIsSeenWithoutARecord(t *testing.T) {
	executable := tk.Must(os.ReadFile(tk.Must(os.Executable())))
	f, program := unrecorded(t, executable)
	tk.OK(t, f.Check(Quick))
	for _, size := range []int{len(executable) - 1, len(executable) / 2, 10, 0} {
		tk.OK(t, os.Truncate(program, int64(size)))
		tk.Is(t, f.Check(Quick), artifact.ErrCorrupt, "cut short")
	}
}

func TestAFilesTimeVouchesForNothingUntilItHasBeenRead(t *testing.T) {
	f, program := recorded(t)
	modified := tk.Must(os.Stat(program)).ModTime()
	tk.WriteFile(t, program, make([]byte, len("sound"))) // as a power cut can leave it
	tk.OK(t, os.Chtimes(program, modified, modified))
	tk.Is(t, f.Check(Quick), artifact.ErrCorrupt, "has changed")
}

func TestARecordThatNeverReachedTheDiskIsDamage(t *testing.T) {
	for _, left := range []string{"", "\x00\x00"} {
		f, _ := recorded(t)
		tk.WriteFile(t, f.receiptPath(), left)
		tk.Is(t, f.Check(Quick), artifact.ErrCorrupt, "was cut short")
	}
}
