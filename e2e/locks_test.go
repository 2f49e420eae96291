//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const lockQuickly = "planton lock --no-pulumi "

// newLocker returns a user who can lock the kinds Alpha and Beta at v0.1.0 and v0.2.0.
func newLocker(t *testing.T) *user {
	t.Parallel()
	u := newUser(t)
	for _, tag := range []string{"v0.1.0", "v0.2.0"} {
		u.small(tag, "alpha", []byte("alpha "+tag))
		u.small(tag, "beta", []byte("beta "+tag))
	}
	return u
}

func manifestOfKind(kind string) string {
	return "apiVersion: test.project-planton.org/v1\nkind: " + kind + "\nmetadata:\n  name: x\n"
}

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

func newLockerOfTwoEnvironments(t *testing.T) *user {
	u := newLocker(t)
	u.write("envs/dev/a.yaml", manifestOfKind("Alpha"))
	u.write("envs/prod/a.yaml", manifestOfKind("Alpha"))
	u.write("envs/prod/b.yaml", manifestOfKind("Beta"))
	u.ok(lockQuickly + "-f envs --module-version v0.1.0")
	return u
}

func TestLockMovesNoManifestThatIsNotNamed(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.exits(77, lockQuickly+"-f envs/dev --module-version v0.2.0", "envs/prod/a.yaml", "envs/dev/planton.lock")
	u.exits(77, lockQuickly+"-f envs/dev --module-version v0.2.0 --prune", "envs/prod/a.yaml")
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "alpha@v0.1.0 beta@v0.1.0")
}

func TestLockCountsABrokenManifestAmongThoseThatWouldMove(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.write("envs/prod/a.yaml", manifestOfKind("Alpha")+"spec: [\n")
	u.exits(77, lockQuickly+"-f envs/dev --module-version v0.2.0", "envs/prod/a.yaml")
}

func TestLockMovesAKindWhoseManifestsAreAllNamed(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.ok(lockQuickly+"-f envs/dev -f envs/prod/a.yaml --module-version v0.2.0", "from v0.1.0 to v0.2.0")
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "alpha@v0.2.0 beta@v0.1.0")
}

func TestLockWritesEachManifestIntoTheLockThatItsDeployReads(t *testing.T) {
	u := newLockerOfTwoEnvironments(t)
	u.ok(lockQuickly + "-f envs/dev --module-version v0.2.0 --lock-file envs/dev/planton.lock")
	u.ok(lockQuickly + "-f envs")
	tk.Equal(t, "dev's lock", u.pinned("envs/dev/planton.lock"), "alpha@v0.2.0")
	tk.Equal(t, "the shared lock", u.pinned("planton.lock"), "alpha@v0.1.0 beta@v0.1.0")
	u.ok(lockQuickly + "-f envs/prod --module-version v0.2.0")
}

func TestLockFollowsLinks(t *testing.T) {
	u := newLocker(t)
	u.write("infra/a.yaml", manifestOfKind("Alpha"))
	u.write("common/b.YML", manifestOfKind("Beta"))
	tk.OK(t, os.Symlink("../common", u.path("infra/common")))
	tk.OK(t, os.Symlink("../infra", u.path("common/loop")))
	tk.OK(t, os.Symlink("infra", u.path("link")))
	u.ok(lockQuickly + "-f link --module-version v0.1.0")
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "alpha@v0.1.0 beta@v0.1.0")
}

func TestLockLeavesNothingOutInSilence(t *testing.T) {
	u := newLocker(t)
	const line = lockQuickly + "--module-version v0.1.0 -f "
	labelled := manifestOfKind("Beta") + "  labels:\n    project-planton.org/provisioner: "
	u.write("infra/a.yaml", manifestOfKind("Alpha"))
	u.write("infra/b.yaml", labelled+"pulumni\n")
	u.exits(2, line+"infra", "b.yaml", "pulumni")
	u.exits(2, line+"infra/b.yaml", "b.yaml", "pulumni")
	u.write("infra/b.yaml", labelled+"tofu\n")
	u.ok(line+"infra", "b.yaml", "tofu")
	u.write("infra/b.yaml", strings.Replace(manifestOfKind("Beta"), ".org", ".ogr", 1))
	u.ok(line+"infra", "b.yaml", "project-planton.ogr")
	u.write("infra/b.yaml", `{"kind": "Beta", "apiVersion": "test.project-planton.org/v1", `)
	u.exits(2, line+"infra", "b.yaml")
	tk.OK(t, os.Remove(u.path("infra/b.yaml")))
	tk.OK(t, os.Symlink("gone.yaml", u.path("infra/b.yaml")))
	u.exits(2, line+"infra", "b.yaml")
}

func TestLockWithNoVersionSaysHowToNameOne(t *testing.T) {
	u := newLocker(t)
	u.write("a.yaml", manifestOfKind("Alpha"))
	out := u.exits(2, lockQuickly+"-f a.yaml", "--module-version")
	if strings.Contains(out, "planton lock") {
		t.Errorf("lock advises itself:\n%s", out)
	}
}

func TestLockKeepsAPluginWhoseRuleThisMachineLacks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	const settings = ".project-planton/planton.yaml"
	u.write(settings, "plugins: [{module: github.com/planton-mirror/planton-mirror, name: files, version: 1.0.0}]")
	u.ok(lockQuickly + "-f site.yaml --module-version v1.0.0")
	before := u.read("planton.lock")
	u.write(settings, "")
	u.ok(lockQuickly + "-f site.yaml")
	tk.Equal(t, "the lock", u.read("planton.lock"), before)
	u.ok(lockQuickly+"-f site.yaml --prune", "Dropped the plugin resource-files-v1.0.0")
	tk.Equal(t, "the pruned lock", u.pinned("planton.lock"), "localsite@v1.0.0")
}

func TestLockKeepsAPluginsServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	plugin := pulumidist.Plugin{Kind: "resource", Name: "files", Version: "1.0.0", Server: "github://api.github.com/acme"}
	u.hub.PutPlugin(plugin, fakehub.PluginArchive(plugin, []byte("acme's")))
	const rule = "plugins: [{module: github.com/planton-mirror/planton-mirror, name: files, version: 1.0.0"
	u.write(".project-planton/planton.yaml", rule+", server: '"+plugin.Server+"'}]")
	u.ok(lockQuickly + "-f site.yaml --module-version v1.0.0")
	before := u.read("planton.lock")
	u.write(".project-planton/planton.yaml", rule+"}]")
	u.ok(lockQuickly+"-f site.yaml", "--update")
	tk.Equal(t, "the lock", u.read("planton.lock"), before)
}

func TestLockNamesAPluginWhoseVersionIsUnknown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	// The example links this module at a pseudo-version that follows no release.
	const module = "google.golang.org/genproto/googleapis/rpc"
	u.write(".project-planton/planton.yaml", "plugins: [{module: "+module+", name: oci}]")
	u.ok(lockQuickly+"-f site.yaml --module-version v1.0.0", module, "version: VERSION")
	u.ok("planton fetch LocalSite --plugins", module, "version: VERSION")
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

func TestTheAdviceToAddAPlatformWorks(t *testing.T) {
	u := newLocker(t)
	other := platform.Platform{OS: "windows", Arch: "arm64"}
	u.hub.Put(tk.Must(componentname.Candidates(source.Default, "v0.1.0", "alpha", other))[0], fakehub.Gzip([]byte("other")))
	u.write("a.yaml", manifestOfKind("Alpha"))
	u.ok(lockQuickly + "-f a.yaml --module-version v0.1.0")
	u.follow(u.exits(77, "planton fetch --lock --platform windows/arm64"))
	u.ok("planton fetch --lock --platform windows/arm64")
}

func TestValidateChecksEveryManifest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	u.set("PLANTON_MODULE_VERSION=v1.0.0")
	u.write("copy.yaml", u.read("site.yaml"))
	u.write("broken.yaml", u.read("site.yaml")+"  colour: red\n")
	u.write("worse.yaml", "[")
	u.exits(2, "planton validate -f broken.yaml -f site.yaml", "broken.yaml", "colour")
	u.exits(2, "planton validate -f worse.yaml site.yaml broken.yaml", "worse.yaml", "broken.yaml", "2 of 3")
	u.ok("planton validate -f site.yaml -f copy.yaml", "site.yaml is valid", "copy.yaml is valid")
}

func TestASecondValueIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	withPassword := "http://user:hunter2@" + tk.FreeAddress()
	for _, line := range []string{
		"apply -f a -f b", "destroy -f a --manifest b", "pulumi up -f a -f b", "load -f a -f b", "outputs -f a -f b",
		"apply -f a --stack x --stack y", "apply -f a --kube-context x --kube-context y", "plan -i a -i b",
		"validate -f a -p x -p y", "plan --kustomize-dir k --overlay dev --overlay prod",
		"apply -f a --aws-provider-config x --aws-provider-config y", "explain x --module-dir a --module-dir b",
		"plugin install tool a 1.0.0 -f a -f b", "fetch x --platform linux/amd64 --platform linux/arm64",
		"fetch --lock a --lock-file b", "apply -f " + withPassword + "/a -f " + withPassword + "/b",
	} {
		out := u.exits(2, "planton "+line, "pass one")
		if strings.Contains(out, "hunter2") {
			t.Errorf("a password is shown:\n%s", out)
		}
	}
	u.exits(2, "planton load -f same.yaml -f same.yaml", "no such file")
}

func TestAKubernetesObjectIsToldOfKubernetesManifest(t *testing.T) {
	u := newLocker(t)
	u.serve()
	u.write("map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n")
	u.write("app.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: x}\n")
	u.write("custom.yaml", "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: x}\n")
	for _, command := range []string{"apply", "validate", "lock"} {
		u.exits(2, "planton "+command+" -f map.yaml", "KubernetesManifest")
		u.exits(2, "planton "+command+" -f app.yaml --module-version v0.1.0", "KubernetesManifest")
		u.exits(66, "planton "+command+" -f custom.yaml --module-version v0.1.0", "KubernetesManifest")
	}
}

func TestLockDropsABlockedPluginThatNothingLinks(t *testing.T) {
	u := newLocker(t)
	old := pulumidist.Plugin{Kind: "resource", Name: "old", Version: "1.0.0"}
	name := u.hub.PutPlugin(old, fakehub.PluginArchive(old, []byte("old")))
	u.serve()
	u.write("a.yaml", manifestOfKind("Alpha"))
	u.ok(lockQuickly + "-f a.yaml --module-version v0.1.0 --plugin " + old.String())
	u.ok("planton-mirror block --reason flawed --token " + adminToken + " " + name.String())
	u.ok(lockQuickly+"-f a.yaml", "Dropped the plugin "+old.String())
	tk.Equal(t, "the lock", u.pinned("planton.lock"), "alpha@v0.1.0")
}
