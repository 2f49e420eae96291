//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const providerPath = ".pulumi/plugins/resource-files-v1.0.0/pulumi-resource-files"

// mishaps are what CI caches and full disks do to an installed file.
var mishaps = map[string]func(t testing.TB, path string){
	"loses its mode": func(t testing.TB, path string) { tk.OK(t, os.Chmod(path, 0o644)) },
	"is cut short":   func(t testing.TB, path string) { tk.OK(t, os.Truncate(path, 9000)) },
}

func checkMended(t testing.TB, path string, want []byte) {
	t.Helper()
	got, err := verify.File(path)
	tk.OK(t, err)
	tk.Equal(t, "the bytes of "+path, got, verify.Bytes(want))
	tk.Equal(t, "the execute bit of "+path, tk.Must(os.Stat(path)).Mode()&0o100, fs.FileMode(0o100))
}

func TestADeployMendsWhatIsInstalled(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"unlocked", "locked"} {
		t.Run(mode, func(t *testing.T) {
			u := newUser(t)
			u.release("v1.0.0")
			u.releasePulumi()
			u.set("PLANTON_MODULE_VERSION=v1.0.0")
			if mode == "locked" {
				u.serve(u.examplePlugins())
				u.ok("planton lock -f site.yaml")
			} else {
				u.serve()
			}
			u.ok("planton apply -f site.yaml", "3 created")
			paths := []string{
				u.path(providerPath),
				u.path(".project-planton/pulumi/cli/v3.277.0/pulumi/pulumi"),
			}
			sound := [][]byte{tk.Must(os.ReadFile(paths[0])), tk.Must(os.ReadFile(paths[1]))}
			for _, name := range []string{"loses its mode", "is cut short"} {
				for _, path := range paths {
					mishaps[name](t, path)
				}
				u.ok("planton plan -f site.yaml", "3 unchanged")
				for i, path := range paths {
					checkMended(t, path, sound[i])
				}
			}
		})
	}
}

func TestADeployMendsAPluginThatPulumiInstalled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.serve()
	provider := tk.Must(os.ReadFile(tk.Build(t, "examples/files", "")))
	path := tk.WriteFile(t, u.path(providerPath), provider[:len(provider)/2])
	u.ok("planton apply -f site.yaml --module-version v1.0.0", "3 created")
	checkMended(t, path, provider)
}

func TestAPluginOfTheUsersOwnBuildIsLeftAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, tk.Data(1, 1000)))
	u.ok("planton plugin install resource files 1.0.0")
	own := tk.Must(os.ReadFile(tk.Build(t, "examples/files", "")))
	path := tk.WriteFile(t, u.path(providerPath), own)
	u.ok("planton plugin install resource files 1.0.0")
	checkMended(t, path, own)
}
