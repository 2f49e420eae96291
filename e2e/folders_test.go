//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAnUnusableTemporaryFolderIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	u.install("pulumi")
	u.set("PLANTON_MODULE_VERSION=v1.0.0")
	u.ok("planton init -f site.yaml")
	u.set("TMPDIR=missing") // short, so that the socket goes there too
	u.exits(1, "planton doctor", "FAIL  temp", "set TMPDIR")
	u.exits(1, "planton plan -f site.yaml", "set TMPDIR")
	u.exits(1, "planton outputs -f site.yaml", "set TMPDIR")
}

func TestAnEmptyPulumiHomeThatCannotBeWrittenIsNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	tk.OK(t, os.Mkdir(u.path("closed"), 0o555))
	u.unshare("--map-user=54321")
	u.set("PULUMI_HOME=" + u.path("closed"))
	u.exits(1, "planton doctor", "FAIL  plugins", "set PULUMI_HOME")
	out, _ := u.command("planton plan -f site.yaml").CombinedOutput()
	tk.Contains(t, string(out), "set PULUMI_HOME")
}

func TestOnlyThePluginsOfAPulumiHomeMayBeReadOnly(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.ok("planton plugin install resource files 1.0.0")
	for _, folder := range []string{".pulumi", ".pulumi/plugins"} {
		tk.OK(t, os.Chmod(u.path(folder), 0o555))
		t.Cleanup(func() { tk.OK(t, os.Chmod(u.path(folder), 0o755)) })
	}
	u.unshare("--map-user=54321")
	u.exits(1, "planton doctor", "FAIL  plugins", "set PULUMI_HOME")
	tk.OK(t, os.Chmod(u.path(".pulumi"), 0o755))
	out, _ := u.command("planton doctor").CombinedOutput()
	tk.Contains(t, string(out), "ok    plugins")
}

func TestAHomeMayBeReadOnlyButForItsWorkspaces(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.set("PLANTON_HOME="+u.path("image"), "PLANTON_BACKEND_URL=file://./state")
	u.ok("planton lock -f site.yaml --no-tofu")
	u.ok("planton fetch --lock")
	workspaces := u.path("image/tofu/workspaces")
	tk.OK(t, os.Mkdir(workspaces, 0o755))
	tk.OK(t, exec.Command("chmod", "-R", "a-w", u.path("image")).Run())
	t.Cleanup(func() { tk.OK(t, exec.Command("chmod", "-R", "u+w", u.path("image")).Run()) })
	u.unshare("--map-user=54321")
	u.exits(1, "planton plan -f site.yaml", "a run must write in "+workspaces, "mount a volume there")
	tk.OK(t, os.Chmod(workspaces, 0o755))
	u.ok("planton plan -f site.yaml")
}
