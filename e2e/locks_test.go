//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// pinned lists the components of a lock with their tags, and then its plugins.
func (u *user) pinned(path string) string {
	u.Helper()
	lock, err := lockfile.Read(u.path(path))
	tk.OK(u, err)
	var words []string
	for _, e := range lock.Components {
		words = append(words, e.Name+"@"+e.Tag)
	}
	for _, e := range lock.Plugins {
		words = append(words, e.Name)
	}
	return strings.Join(words, " ")
}

// follow runs the 'planton lock' command that a message advises.
func (u *user) follow(message string) {
	u.Helper()
	advice := regexp.MustCompile(`'(planton lock[^']*)'`).FindStringSubmatch(message)
	if advice == nil {
		u.Fatalf("no command is advised in:\n%s", message)
	}
	u.ok(advice[1])
}

func TestTheAdviceOfALockedRunWorks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	u.releasePulumi()
	u.serve()
	u.ok("planton lock -f site.yaml --module-version v1.0.0", "plugins 0")
	out, _ := u.command("planton apply --locked -f site.yaml").CombinedOutput()
	u.follow(string(out))
	u.ok("planton apply --locked -f site.yaml", "created")

	old := pulumidist.Plugin{Kind: "resource", Name: "files", Version: "0.9.0"}
	u.hub.PutPlugin(old, fakehub.PluginArchive(old, tk.Must(os.ReadFile(tk.Build(t, "examples/files", "")))))
	state := u.glob("state/.pulumi/stacks/*/dev.json")[0]
	// Without hooks, a destroy can work from state alone, and so needs the provider that the state names.
	older := strings.NewReplacer(`"1.0.0"`, `"0.9.0"`, "default_1_0_0", "default_0_9_0", "resourceHooks", "unused")
	edited := older.Replace(string(tk.Must(os.ReadFile(state))))
	tk.Contains(t, edited, `"0.9.0"`)
	tk.WriteFile(t, state, edited)
	tk.OK(t, os.RemoveAll(state+".attrs"))
	const destroy = "planton destroy --locked -f site.yaml -- --run-program=false"
	out, _ = u.command(destroy).CombinedOutput()
	u.follow(string(out))
	u.ok(destroy, "deleted")
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "localsite@v1.0.0 resource-files-v0.9.0 resource-files-v1.0.0")
}
