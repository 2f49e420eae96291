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

const longAdminToken = "PLANTON_MIRROR_ADMIN_TOKEN=0123456789abcdef0123456789abcdef"

// warnsOfNothing runs a command of each program.
func (u *user) warnsOfNothing() {
	u.Helper()
	for _, line := range []string{"planton version", "planton-mirror version", "planton-mirror config check"} {
		if out := u.ok(line); strings.Contains(out, "warning") {
			u.Errorf("%s: got a warning, want none:\n%s", line, out)
		}
	}
}

func TestAnUnknownVariableNamesTheNearestSetting(t *testing.T) {
	t.Parallel()
	for mistake, nearest := range map[string]string{
		"PLANTON_MIRROR_REQUIRE_TOKENS": "PLANTON_MIRROR_REQUIRE_TOKEN",
		"PLANTON_REQUIRE_TOKEN":         "PLANTON_MIRROR_REQUIRE_TOKEN",
		"PLANTON_MIRROR_DATADIR":        "PLANTON_MIRROR_DATA_DIR",
		"PLANTON_MIRROR_TOKEN":          "PLANTON_TOKEN",
		"PLANTON_MIRROR_CAFILE":         "PLANTON_MIRROR_CA_FILE",
		"PLANTON_CAFILE":                "PLANTON_CA_FILE",
		"PLANTON_MIRROR_URL":            "PLANTON_MIRROR",
		"PLANTON_MIRROR_PORT":           "PLANTON_MIRROR_LISTEN",
		"PLANTON_LOKCED":                "PLANTON_LOCKED",
	} {
		u := newUser(t)
		u.set(mistake + "=its-value")
		for _, line := range []string{"planton version", "planton-mirror version", "planton-mirror config check"} {
			out := u.ok(line, "warning: "+mistake+" is not a setting", "the nearest is "+nearest+"\n")
			tk.Equal(t, "warnings in "+out, strings.Count(out, mistake+" is not"), 1)
			tk.Equal(t, "values in "+out, strings.Count(out, "its-value"), 0)
		}
	}
}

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

func TestConfigCheckWarnsOfWeakSettings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.set("PLANTON_MIRROR_ADMIN_TOKEN=short")
	rule := "{issuer: 'https://token.actions.githubusercontent.com', audience: a, claims: {sub: 'repo:acme/*'}}"
	file := u.write("c.yaml", "oidc: ["+rule+"]")
	u.ok("planton-mirror config check "+file, "admin-token is shorter", "repository_owner_id")
}

func TestOtherProgramsVariablesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.set(longAdminToken, "PLANTON_GIT_REPO=x", "PLANTON_BACKEND_BUCKET=x")
	for _, service := range []string{"PLANTON_MIRROR", "PLANTON_MIRROR_CANARY", "PLANTON"} {
		for _, link := range []string{"SERVICE_HOST=10.0.0.1", "SERVICE_PORT=8080", "SERVICE_PORT_HTTP=8080",
			"PORT=tcp://10.0.0.1:8080", "PORT_8080_TCP=tcp://10.0.0.1:8080", "PORT_8080_TCP_PROTO=tcp",
			"PORT_8080_TCP_PORT=8080", "PORT_8080_TCP_ADDR=10.0.0.1"} {
			u.set(service + "_" + link)
		}
	}
	u.warnsOfNothing()
}

func TestASourcesTokenVariableRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	sources := "sources: [{name: acme/tools, origins: ['https://tools.invalid/{tag}/{asset}'], token-env: PLANTON_ACME}]"
	u.set(longAdminToken, "PLANTON_ACME=x", "PLANTON_MIRROR_CONFIG="+u.write(".project-planton/planton.yaml", sources))
	u.warnsOfNothing()
}

func TestEveryVariableInTheRepositoryIsKnown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	variable := regexp.MustCompile(`\bPLANTON_[A-Z0-9_]*[A-Z0-9]\b`)
	for _, folder := range []string{"client", "cmd", "deploy", "examples", "internal", "mirror"} {
		tk.OK(t, filepath.WalkDir(filepath.Join(tk.Root(), folder), func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() || strings.HasSuffix(path, "_test.go") || d.Name() == "environment.go" {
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
