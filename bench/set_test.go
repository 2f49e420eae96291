//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
)

const (
	setTag = "v1.0.0"
	// waitingModule and the component in testkit each take 2 s to create.
	waitingModule = `variable "metadata" { type = any }
variable "spec" { type = any }
resource "terraform_data" "wait" {
  provisioner "local-exec" { command = "sleep 2" }
}
`
	memberManifest = `apiVersion: example.planton.dev/v1alpha1
kind: %s
metadata: {name: r%d, env: prod, annotations: {planton.dev/provisioner: %s}}
spec:
  directory: /site
  pages: [{name: index, body: Hello}, {name: about, body: Who we are}]
  headers: {cache-control: no-store}
  %s
`
)

// setSite is a warm mirror and a warm home, with ten kinds of modules, and LocalSite for Pulumi too.
type setSite struct {
	*testing.B
	server server
	home   string
	kinds  []generation.Kind
}

func newSetSite(b *testing.B) *setSite {
	c, host := &corpus{B: b, hub: fakehub.New()}, fakehub.NewDownloads()
	b.Cleanup(c.hub.Close)
	b.Cleanup(host.Close)
	s := &setSite{B: b, home: b.TempDir(), kinds: []generation.Kind{{Name: "LocalSite"}}}
	for _, letter := range "ABCDEFGHI" {
		s.kinds = append(s.kinds, generation.Kind{Name: "Kind" + string(letter)})
	}
	for _, kind := range s.kinds {
		host.PutModule(setTag, strings.ToLower(kind.Name),
			fakehub.Zip(map[string][]byte{"main.tf": []byte(waitingModule)}))
	}
	host.Put("/releases/"+setTag+"/content/catalog-bundle.zip",
		fakehub.CatalogBundle(setTag, generation.Catalog(s.kinds...)))
	component := tk.Must(os.ReadFile(tk.Build(b, "internal/test/testkit/component", "")))
	host.PublishComponent(setTag, "localsite", fakehub.Gzip(generation.Current.Embed(component)))
	s.server = c.mirror("--downloads-url", host.URL)
	return s
}

func (s *setSite) planton(args ...string) time.Duration {
	env := []string{
		"PLANTON_MODULE_VERSION=" + setTag, "PULUMI_CONFIG_PASSPHRASE=x", "COMPONENT_WAIT=2s",
		"COMPONENT_LOG=" + os.DevNull,
	}
	took, _, _ := s.server.planton(s.B, s.home, env, args...)
	return took
}

// BenchmarkSetValidate measures 1,000 manifests of 10 kinds, each of which refers to the one before, beside one.
func BenchmarkSetValidate(b *testing.B) {
	s, dir := newSetSite(b), b.TempDir()
	reference := ""
	for i := range 1000 {
		kind := s.kinds[i%len(s.kinds)].Name
		tk.WriteFile(b, fmt.Sprintf("%s/r%d.yaml", dir, i), fmt.Sprintf(memberManifest, kind, i, "tofu", reference))
		reference = fmt.Sprintf("owner: {valueFrom: {kind: %s, name: r%d, fieldPath: status.outputs.title}}", kind, i)
	}
	all := func() time.Duration { return s.planton("validate", "-f", dir) }
	one := func() time.Duration { return s.planton("validate", "-f", dir+"/r0.yaml") }
	all()
	fmt.Println("1,000 manifests against one:", sideBySide(all, one))
}

// BenchmarkSetApply measures 20 independent resources that each wait 2 s, beside the same one at a time.
func BenchmarkSetApply(b *testing.B) {
	s := newSetSite(b)
	for _, tool := range []string{"pulumi", "tofu"} {
		dir := b.TempDir()
		for i := range 20 {
			tk.WriteFile(b, fmt.Sprintf("%s/r%d.yaml", dir, i), fmt.Sprintf(memberManifest, "LocalSite", i, tool, ""))
		}
		apply := func(flags ...string) time.Duration {
			return s.planton(append([]string{"apply", "-f", dir, "--backend-url", "file://" + b.TempDir()},
				flags...)...)
		}
		apply("--only", "r0")
		serial := apply("--parallel", "1")
		for name, flags := range map[string][]string{"by default": nil, "all at once": {"--parallel", "20"}} {
			took := apply(flags...)
			fmt.Printf("%s, %s: %.1f s against %.1f s: %.2f\n",
				tool, name, took.Seconds(), serial.Seconds(), took.Seconds()/serial.Seconds())
		}
	}
}
