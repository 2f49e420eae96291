//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestServeLogsItsWarnings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.set("PLANTON_MIRROR_REQUIRE_TOKENS=true", "PLANTON_MIRROR_ADMIN_TOKEN=short")
	server := u.serve("--log-format", "json")
	tk.Eventually(t, "it serves", func() bool { return strings.Contains(fmt.Sprint(server.Stderr), "serving") })
	tk.Contains(t, fmt.Sprint(server.Stderr),
		`"level":"WARN","msg":"PLANTON_MIRROR_REQUIRE_TOKENS is not a setting`,
		`"level":"WARN","msg":"admin-token is shorter`)
}

func TestEveryVariableInTheRepositoryIsKnown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	variable := regexp.MustCompile(`\bPLANTON_[A-Z0-9_]*[A-Z0-9]\b`)
	for _, folder := range []string{"client", "cmd", "deploy", "examples", "internal", "mirror"} {
		tk.OK(t, filepath.WalkDir(filepath.Join(tk.Root(), folder), func(path string, d fs.DirEntry, err error) error {
			isTest := strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".txtar")
			if err != nil || d.IsDir() || isTest || d.Name() == "environment.go" {
				return err
			}
			for _, name := range variable.FindAllString(string(tk.Must(os.ReadFile(path))), -1) {
				u.set(name + "=x")
			}
			return nil
		}))
	}
	tk.Equal(t, "the output", u.ok("planton version"), newUser(t).ok("planton version"))
}
