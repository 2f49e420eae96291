//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func TestADeployTakesFilesAndKeepsOneCopy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.release("v1.0.0")
	u.releasePulumi()
	u.serve(u.examplePlugins())
	u.ok("planton lock -f site.yaml --module-version v1.0.0")

	runner := u.another()
	runner.write("planton.lock", u.read("planton.lock"))
	runner.write("site.yaml", u.read("site.yaml"))
	runner.ok("planton apply --locked -f site.yaml", "as 1 of its 2 files", "as its files", "3 created")
	checkMended(t, runner.path(providerPath), tk.Must(os.ReadFile(tk.Build(t, "examples/files", ""))))
	tk.Equal(t, "archives", fmt.Sprint(runner.glob(".project-planton/pulumi/archives/*/*/*.tar.gz")), "[]")
	tk.Equal(t, "language hosts", fmt.Sprint(runner.glob(".project-planton/pulumi/cli/*/*/pulumi-language-*")), "[]")

	// A plugin that is source code brings them.
	tk.WriteFile(t, runner.path(".pulumi/plugins/resource-src-v1.0.0/PulumiPlugin.yaml"), "runtime: nodejs")
	runner.ok("planton plan --locked -f site.yaml", "Added the language hosts", "3 unchanged")
}

func TestALockedSourcePluginIsCheckedWithoutTheMirror(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.otherRuntime("other")
	u.release("v1.0.0")
	u.hub.PutPlugin(pulumidist.Plugin{Kind: "resource", Name: "src", Version: "1.0.0"},
		fakehub.TarGz(map[string][]byte{"PulumiPlugin.yaml": []byte("runtime: example")}))
	server := u.serve()
	u.ok("planton lock -f site.yaml --module-version v1.0.0 --no-pulumi --plugin resource-src-v1.0.0")
	u.ok("planton fetch --lock", "Installed resource-src")
	tk.OK(t, server.Process.Kill())
	tk.Lacks(t, u.ok("planton fetch --lock"), "Installed")
}

func TestKillsAtRandomMomentsLeaveNoHalfInstalledPlugin(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("PLANTON_TEST_ROUNDS"), "10"))
	u, random, program, data := newUser(t), rand.New(rand.NewPCG(2, 0)), tk.Data(1, 1<<20), "--data-dir="+t.TempDir()
	server := u.serve(data)
	for round := range rounds {
		program = tk.Edited(program, uint64(round))
		plugin := pulumidist.Plugin{Kind: "resource", Name: "a", Version: fmt.Sprintf("1.0.%d", round)}
		files := map[string][]byte{"pulumi-resource-a": program, "LICENSE": []byte("terms")}
		u.hub.PutPlugin(plugin, fakehub.TarGz(files))
		line := "planton plugin install resource a " + plugin.Version
		install := u.command(line)
		tk.OK(t, install.Start())
		for _, victim := range []*exec.Cmd{server, install} {
			time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
			_ = victim.Process.Kill() // the install may have ended
		}
		_ = install.Wait()

		path := u.path(".pulumi/plugins", plugin.String(), "pulumi-resource-a")
		if strings.Contains(u.ok("planton plugin ls"), plugin.Version+"\n") {
			checkMended(t, path, program)
		}
		tk.Eventually(t, "the server has gone", func() bool { return server.Process.Signal(syscall.Signal(0)) != nil })
		server = u.serve(data)
		u.ok(line)
		checkMended(t, path, program)
	}
	u.ok("planton-mirror verify --token "+adminToken, "checked")
	tk.Equal(t, "stages left by the kills", fmt.Sprint(u.glob(".pulumi/plugins/*-stage")), "[]")
}

func TestAFullDiskLeavesNoHalfInstalledPlugin(t *testing.T) {
	t.Parallel()
	u, disk := newUser(t), t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		tk.Skip(t, "a small file system cannot be mounted: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	u.hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, tk.Data(1, 2<<20)))
	u.serve()
	u.another().ok("planton plugin install resource files 1.0.0") // so that the mirror has its files

	u.set("PULUMI_HOME=" + disk)
	u.exits(1, "planton plugin install resource files 1.0.0", "disk is full")
	tk.Equal(t, "what is left", fmt.Sprint(tk.Must(filepath.Glob(disk+"/plugins/*/*"))), "[]")
	tk.OK(t, syscall.Mount("tmpfs", disk, "tmpfs", syscall.MS_REMOUNT, "size=5m"))
	u.ok("planton plugin install resource files 1.0.0", "as its files")
}
