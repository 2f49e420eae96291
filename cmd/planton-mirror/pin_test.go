package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestALockHasOneNameInEveryCheckoutOfItsRepository(t *testing.T) {
	git := tk.Need(t, "git")
	for _, origin := range []string{
		"https://github.com/acme/infra",
		"https://ci:hunter2@github.com/Acme/infra.git/",
		"git@github.com:acme/infra.git",
		"ssh://git@github.com:22/acme/infra.git",
	} {
		root := t.TempDir()
		lock := filepath.Join(root, "prod", "planton.lock")
		tk.OK(t, os.Mkdir(filepath.Dir(lock), 0o700))
		tk.OK(t, exec.Command(git, "init", "-q", root).Run())
		tk.Equal(t, "with no origin", lockName(t.Context(), lock), filepath.ToSlash(lock))
		tk.OK(t, exec.Command(git, "-C", root, "remote", "add", "origin", origin).Run())
		tk.Equal(t, origin, lockName(t.Context(), lock), "github.com/acme/infra/prod/planton.lock")
	}
}
