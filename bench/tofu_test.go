//go:build linux

package bench

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const (
	tofuTag      = "v1.0.0"
	tofuManifest = `{apiVersion: example.planton.dev/v1alpha1, kind: LocalSite, metadata: {name: a},
  spec: {directory: /site}}`
	tofuModule = `variable "metadata" { type = object({ name = string }) }
variable "spec" { type = any }
resource "kubernetes_namespace_v1" "a" {
  metadata { name = var.metadata.name }
}
`
)

// tofuSite is a warm mirror with a module, the real kubernetes provider and the real CLI, packed as their makers do.
type tofuSite struct {
	*testing.B
	server server
	// dir has the manifest and its lock, and stock is the environment that sends an unmodified tofu to the mirror.
	dir   string
	stock []string
}

// moduleOrigins publishes a module of the kind LocalSite, and its schema, beside an empty registry.
func moduleOrigins(b *testing.B, module string) (*corpus, *fakehub.Downloads, *fakehub.Registry) {
	c := &corpus{B: b, hub: fakehub.New()}
	host, registry := fakehub.NewDownloads(), fakehub.NewRegistry()
	b.Cleanup(c.hub.Close)
	b.Cleanup(host.Close)
	b.Cleanup(registry.Close)

	host.PutModule(tofuTag, "localsite", fakehub.Zip(map[string][]byte{"main.tf": []byte(module)}))
	catalog := fakehub.CatalogBundle(tofuTag, generation.Described("A site."))
	host.Put("/releases/"+tofuTag+"/content/catalog-bundle.zip", catalog)
	return c, host, registry
}

func newTofuSite(b *testing.B) *tofuSite {
	c, host, registry := moduleOrigins(b, tofuModule)
	program, version := tk.Provider(b, "kubernetes")
	provider := fakehub.ProviderPackage("hashicorp/kubernetes", version)
	zipped := deflated(b, program)
	registry.Put(provider, zipped)
	fmt.Printf("the provider: %d bytes, and %d as published\n", size(program), len(zipped))
	c.hub.PutTofuProgram(tofudist.UsualCLI, tk.Need(b, "tofu"))

	s := &tofuSite{B: b, dir: b.TempDir()}
	s.server = c.mirror("--downloads-url", host.URL, "--registry-url", registry.URL)
	tk.WriteFile(b, s.dir+"/app.yaml", tofuManifest)
	s.server.planton(b, b.TempDir(), nil, "lock", "-f", s.dir+"/app.yaml", "--lock-file", s.dir+"/planton.lock",
		"--provisioner", "tofu", "--module-version", tofuTag)
	_, _, printed := s.server.planton(b, b.TempDir(), nil, "env", "--shell", "github")
	isForPulumi := func(pair string) bool { return !strings.HasPrefix(pair, "TF_") }
	s.stock = slices.DeleteFunc(strings.Fields(printed), isForPulumi)
	s.server.idle()
	return s
}

func deflated(b *testing.B, program string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	header := &zip.FileHeader{Name: filepath.Base(program), Method: zip.Deflate}
	header.SetMode(0o755)
	tk.Must(tk.Must(archive.CreateHeader(header)).Write(tk.Must(os.ReadFile(program))))
	tk.OK(b, archive.Close())
	return out.Bytes()
}

// planton makes a resource ready to plan. With no flags it uses the tofu on PATH, as its peer does.
func (s *tofuSite) planton(home, resource, godebug string, flags ...string) time.Duration {
	args := []string{"tofu", "init", "-f", s.dir + "/app.yaml", "--set", "metadata.name=" + resource,
		"--module-version", tofuTag, "--backend-url", "file://" + home + "/state"}
	if len(flags) == 0 {
		flags = []string{"--lock-file", tk.WriteFile(s.B, home+"/empty.lock", "format: 2\n")}
	}
	took, _, _ := s.server.planton(s.B, home, []string{godebug}, append(args, flags...)...)
	return took
}

// tofu runs init in a module's folder, which it makes if need be. lock, unless empty, is tofu's own lock file.
func (s *tofuSite) tofu(home, resource, lock, godebug string) time.Duration {
	dir := filepath.Join(home, resource)
	tk.WriteFile(s.B, dir+"/main.tf", tofuModule)
	if lock != "" {
		tk.WriteFile(s.B, dir+"/"+tfmodule.LockFile, lock)
	}
	tk.OK(s.B, os.MkdirAll(home+"/plugins", 0o755))
	env := append([]string{godebug, "TF_PLUGIN_CACHE_DIR=" + home + "/plugins"}, s.stock...)
	took, _, _ := run(s.B, env, "tofu", "-chdir="+dir, "init", "-input=false")
	return took
}

// BenchmarkTofu measures how soon a module is ready to plan, beside tofu init with its plugin cache.
func BenchmarkTofu(b *testing.B) {
	s := newTofuSite(b)
	locked := []string{"--locked", "--lock-file", s.dir + "/planton.lock"}
	ours, theirs := b.TempDir(), b.TempDir()
	fmt.Println("bytes, cold:", s.server.sentDuring(func() { s.planton(ours, "a", "GODEBUG=") }),
		"beside", s.server.sentDuring(func() { s.tofu(theirs, "a", "", "GODEBUG=") }))
	s.planton(ours, "locked", "GODEBUG=", locked...)
	lock := string(tk.Must(os.ReadFile(filepath.Join(theirs, "a", tfmodule.LockFile))))

	count := 0
	another := func() string {
		count++
		return fmt.Sprint("r", count)
	}
	for _, godebug := range []string{"GODEBUG=", "GODEBUG=cpu.sha=off"} {
		stockCold := inEmptyFolder(b, func(home string) time.Duration { return s.tofu(home, "a", lock, godebug) })
		stockWarm := func() time.Duration { return s.tofu(theirs, "a", lock, godebug) }
		stockAnother := func() time.Duration { return s.tofu(theirs, another(), lock, godebug) }
		cold := func(flags ...string) func() time.Duration {
			return inEmptyFolder(b, func(home string) time.Duration { return s.planton(home, "a", godebug, flags...) })
		}
		warm := func() time.Duration { return s.planton(ours, "a", godebug) }
		warmLocked := func() time.Duration { return s.planton(ours, "locked", godebug, locked...) }
		warmAnother := func() time.Duration { return s.planton(ours, another(), godebug) }

		fmt.Println(godebug, "cold:", sideBySide(cold(), stockCold))
		fmt.Println(godebug, "cold and locked, installing the CLI too:", sideBySide(cold(locked...), stockCold))
		fmt.Println(godebug, "warm:", sideBySide(warm, stockWarm))
		fmt.Println(godebug, "warm and locked, checking the CLI too:", sideBySide(warmLocked, stockWarm))
		fmt.Println(godebug, "warm, for another resource:", sideBySide(warmAnother, stockAnother))
	}
}
