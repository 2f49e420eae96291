package script

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const adminToken = "0123456789abcdef0123456789abcdef"

// world is all that one script can reach.
type world struct {
	github   *fakehub.Hub
	host     *fakehub.Downloads
	registry *fakehub.Registry
	// mirrors are keyed by their data directory. current is the one that was last served.
	mirrors map[string]*front
	current *front
}

type worldKey struct{}

func setUp(env *testscript.Env) error {
	w := &world{
		github:   fakehub.New(),
		host:     fakehub.NewDownloads(),
		registry: fakehub.NewRegistry(),
		mirrors:  map[string]*front{},
	}
	env.Defer(w.github.Close)
	env.Defer(w.host.Close)
	env.Defer(w.registry.Close)
	env.Values[worldKey{}] = w

	var escapes tk.Log
	trap := listen(env.Defer, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&escapes, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	env.Defer(func() {
		if hosts := escapes.String(); hosts != "" {
			env.T().Fatal("the script asked for hosts outside the test:\n" + hosts)
		}
	})
	dead := listen(env.Defer, &front{})
	on := platform.Host()
	for name, value := range map[string]string{
		"ADMIN":    adminToken,
		"DEAD":     dead,
		"WEB":      listen(env.Defer, http.FileServer(http.Dir(env.WorkDir))),
		"GITHUB":   w.github.URL,
		"HOST":     w.host.URL,
		"REGISTRY": w.registry.URL,
		"OS":       on.OS,
		"ARCH":     on.Arch,
		"ON":       on.OS + "_" + on.Arch,
		"PLATFORM": on.String(),
		"ROOT":     tk.Root(),

		"HOME":        env.WorkDir,
		"PULUMI_HOME": filepath.Join(env.WorkDir, ".pulumi"), // its default goes by the account, not by HOME
		"USER":        "test",
		"PATH":        filepath.SplitList(os.Getenv("PATH"))[0], // where testscript.Main has put the program
		"HTTP_PROXY":  trap,
		"HTTPS_PROXY": trap,
		"GOGC":        "off",               // a command is over so soon that collecting only slows its start
		"GORACE":      "atexit_sleep_ms=0", // or each command would take a second under the race detector

		"PLANTON_GITHUB_URL":    w.github.URL,
		"PLANTON_DOWNLOADS_URL": w.host.URL,
		"PLANTON_REGISTRY_URL":  w.registry.URL,
	} {
		env.Setenv(name, value)
	}
	return nil
}

// listen serves on loopback until the script ends, and returns the URL.
func listen(atEnd func(func()), handler http.Handler) string {
	server := httptest.NewServer(handler)
	atEnd(server.Close)
	return server.URL
}

// proxy sets HTTPS_PROXY to one that answers everything with a status, and $PROXY to its address.
func (s *session) proxy(args []string) {
	status := s.number(args[0])
	url := listen(s.ts.Defer, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
	}))
	s.ts.Setenv("HTTPS_PROXY", url)
	s.ts.Setenv("PROXY", url[len("http://"):])
}
