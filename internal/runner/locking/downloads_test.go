package locking_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const chartModule = `variable "spec" { type = object({ version = optional(string), password = optional(string) }) }
resource "helm_release" "web" {
  name                = "web"
  repository          = "https://charts.test"
  chart               = "web"
  version             = var.spec.version
  repository_username = var.spec.password
}
`

// chartSite has a module that installs the version of a chart that its manifest names.
type chartSite struct {
	*testproject.Site
	t *testing.T
}

func newChartSite(t *testing.T) chartSite {
	s, internet := chartSite{Site: testproject.New(t), t: t}, fakecharts.New(t)
	internet.Use(t)
	s.Settings["ca-file"] = internet.CAFile
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		internet.PutChart("https://charts.test", fakecharts.Chart{Name: "web", Version: version})
	}
	s.Host.PutModule("v1.0.0", "localsite", fakehub.Zip(map[string][]byte{"main.tf": []byte(chartModule)}))
	catalog := fakehub.CatalogBundle("v1.0.0", generation.Described("A site."))
	s.Host.Put("/releases/v1.0.0/content/catalog-bundle.zip", catalog)
	s.Registry.Publish("hashicorp/helm", "3.0.0", platform.Host())
	return s
}

func (s chartSite) manifest(path, spec string) string {
	const format = "apiVersion: example.planton.dev/v1alpha1\nkind: LocalSite\n" +
		"metadata: {name: app, annotations: {planton.dev/provisioner: tofu}}\nspec: {directory: /d, %s}\n"
	return tk.WriteFile(s.t, path, fmt.Sprintf(format, spec))
}

// lock returns VERSION=FILES for each download.
func (s chartSite) lock(opts pins.Options, paths ...string) string {
	s.t.Helper()
	opts.NoTofu = true
	lock, err := write(s.t, s.Site, "v1.0.0", opts, paths...)
	tk.OK(s.t, err)
	var entries []string
	for _, e := range lock.Downloads {
		entries = append(entries, e.Version+"="+strings.ReplaceAll(strings.Join(e.For, ","), "#LocalSite/app", ""))
	}
	return strings.Join(entries, " ")
}

func (s chartSite) check() error {
	_, err := locking.Check(s.t.Context(), s.Unlocked(), nil, pins.Options{NoTofu: true})
	return err
}

func TestEachManifestKeepsItsOwnDownloads(t *testing.T) {
	s := newChartSite(t)
	dev, prod := s.manifest("dev.yaml", "version: 1.0.0"), s.manifest("prod.yaml", "version: 1.0.0")
	tk.Equal(t, "without the flag", s.lock(pins.Options{}, dev, prod), "")
	tk.Equal(t, "with it", s.lock(pins.Options{Downloads: true}, dev, prod), "1.0.0=dev.yaml,prod.yaml")

	s.manifest(dev, "version: 2.0.0")
	tk.Is(t, s.check(), artifact.ErrRefused, "the chart web 2.0.0 is not locked")
	tk.Equal(t, "after a change", s.lock(pins.Options{}, dev), "1.0.0=prod.yaml 2.0.0=dev.yaml")
	tk.OK(t, s.check())

	tk.OK(t, os.Remove(prod))
	tk.Equal(t, "pruned", s.lock(pins.Options{Prune: true}, dev), "2.0.0=dev.yaml")
	tk.Equal(t, "stopped", s.lock(pins.Options{NoDownloads: true}, dev), "")
}

func TestAnOverlayIsLookedAtAndNotItsBase(t *testing.T) {
	s := newChartSite(t)
	s.manifest("k/base/app.yaml", "version: 1.0.0")
	tk.WriteFile(t, "k/base/kustomization.yaml", "resources: [app.yaml]\n")
	overlay := func(version string) {
		const format = "resources: [../../base]\npatches:\n" +
			`- {target: {kind: LocalSite}, patch: '[{"op": "replace", "path": "/spec/version", "value": %q}]'}`
		tk.WriteFile(t, "k/overlays/prod/kustomization.yaml", fmt.Sprintf(format, version))
	}
	overlay("2.0.0")
	tk.Equal(t, "the folder", s.lock(pins.Options{Downloads: true}, "k"), "")
	tk.Contains(t, s.Notices.String(), "name each overlay's folder")
	tk.Equal(t, "the overlay", s.lock(pins.Options{}, "k/overlays/prod"), "2.0.0=k/overlays/prod")
	tk.OK(t, s.check())

	overlay("3.0.0")
	tk.Is(t, s.check(), artifact.ErrRefused, "the chart web 3.0.0 is not locked")
	tk.Equal(t, "the folder again", s.lock(pins.Options{}, "k"), "3.0.0=k/overlays/prod")
}

func TestAPrivateChartIsAGapInLockAndInCheck(t *testing.T) {
	s := newChartSite(t)
	tk.Equal(t, "downloads", s.lock(pins.Options{Downloads: true}, s.manifest("app.yaml", "password: hunter22")), "")
	tk.OK(t, s.check())
	tk.Equal(t, "notices", strings.Count(s.Notices.String(), "helm_release.web takes a password"), 2)
}

func TestTheFirstFormatCannotPinDownloads(t *testing.T) {
	s := newChartSite(t)
	opts := pins.Options{Downloads: true, Format: lockfile.FirstFormat}
	_, err := write(t, s.Site, "v1.0.0", opts, s.manifest("app.yaml", ""))
	tk.Contains(t, fmt.Sprint(err), "cannot pin downloads")
}
