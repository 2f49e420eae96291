package testkit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// Root returns the repository's root folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

var builds sync.Map // output path → func() error

// Build compiles a main package of this repository as a release would, and
// returns the executable. release is stamped into the example component.
// Outputs stay in .cache, where the go command finds them up to date next time.
// Under -short it skips the test.
func Build(t testing.TB, pkg, release string, env ...string) string {
	t.Helper()
	Slow(t, "it builds "+pkg)
	variant := strings.Join(append([]string{cmp.Or(release, "dev")}, env...), ",")
	out := filepath.Join(Root(), ".cache", "test", variant, path.Base(pkg))
	if runtime.GOOS == "windows" {
		out += ".exe"
	}
	build, _ := builds.LoadOrStore(out, sync.OnceValue(func() error { return compile(pkg, release, out, env) }))
	OK(t, build.(func() error)())
	return out
}

func compile(pkg, release, out string, env []string) error {
	unlock, err := filelock.Lock(context.Background(), out+".lock", nil) // packages are tested in parallel
	if err != nil {
		return err
	}
	defer unlock()
	ldflags := "-ldflags=-s -w -X main.release=" + release
	cmd := exec.Command("go", "build", "-buildvcs=false", ldflags, "-o", out, "./"+pkg)
	cmd.Dir = Root()
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	if text, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %s", pkg, text)
	}
	return nil
}
