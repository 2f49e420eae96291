package fakehub

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func newDownloads(t *testing.T) *Downloads {
	d := NewDownloads()
	t.Cleanup(d.Close)
	return d
}

func sum(text string) string { return verify.Bytes([]byte(text)).Digest.Hex() }

func keysOf(m manifestJSON) string { return strings.Join(slices.Sorted(maps.Keys(m.Modules)), " ") }

func TestTheHostServesFilesAndListsNone(t *testing.T) {
	d := newDownloads(t)
	d.Put("/folder/a", []byte("a"))
	tk.Equal(t, "the file", get(t, d.URL+"/folder/a").body, "a")
	tk.Equal(t, "its folder", get(t, d.URL+"/folder/").status, http.StatusNotFound)
	d.Delete("/folder/a")
	tk.Equal(t, "the deleted file", get(t, d.URL+"/folder/a").status, http.StatusNotFound)
}

func TestTheHostFailsUntilItIsToldToStop(t *testing.T) {
	d := newDownloads(t)
	d.Put("/a", nil)
	d.Fail(http.StatusForbidden)
	tk.Equal(t, "while it fails", get(t, d.URL+"/a").status, http.StatusForbidden)
	d.Fail(0)
	tk.Equal(t, "afterwards", get(t, d.URL+"/a").status, http.StatusOK)
}

func TestEachRequestIsReportedOnce(t *testing.T) {
	d := newDownloads(t)
	get(t, d.URL+"/a")
	get(t, d.URL+"/b")
	tk.Equal(t, "the first time", strings.Join(d.Requests(), " "), "/a /b")
	tk.Equal(t, "the second time", strings.Join(d.Requests(), " "), "")
}

func TestModulesAreInTodaysLayout(t *testing.T) {
	d := newDownloads(t)
	windows := platform.Platform{OS: "windows", Arch: "arm64"}
	tk.Equal(t, "a binary", d.PutBinary("v1", "a", windows, nil), "/releases/v1/modules/pulumi/a/windows_arm64.exe.gz")
	tk.Equal(t, "a module", d.PutModule("v1", "a", nil), "/releases/v1/modules/terraform/a/module.zip")
}

func TestAManifestListsOneEngineOfOneRelease(t *testing.T) {
	d := newDownloads(t)
	linux := platform.Platform{OS: "linux", Arch: "amd64"}
	d.PutBinary("v1", "a", linux, []byte("linux"))
	d.PutBinary("v1", "a", platform.Platform{OS: "darwin", Arch: "arm64"}, []byte("darwin"))
	d.Put("/releases/v1/modules/pulumi/a/source.zip", nil)
	d.PutModule("v1", "b", nil)
	d.PutBinary("v2", "c", linux, nil)
	d.Finish("v1", "pulumi")
	d.PutBinary("v1", "late", linux, nil)

	m := getJSON[manifestJSON](t, d.URL+"/releases/v1/modules/pulumi/manifest.json")
	tk.Equal(t, "the format", m.FormatVersion, 2)
	tk.Equal(t, "the modules", keysOf(m), "catalog/example/a/iac/pulumi")
	module := m.Modules["catalog/example/a/iac/pulumi"]
	tk.Equal(t, "a file's digest", module.Artifacts["linux_amd64.gz"], sum("linux"))
	lines := "darwin_arm64.gz " + sum("darwin") + "\nlinux_amd64.gz " + sum("linux") + "\n"
	tk.Equal(t, "the module's digest", module.Digest, sum(lines))
}

func TestAManifestInFormat1ListsBothEngines(t *testing.T) {
	d := newDownloads(t)
	d.PutBinary("v1", "a", platform.Host(), nil)
	d.PutModule("v1", "b", nil)
	d.FinishInFormat1("v1")
	m := getJSON[manifestJSON](t, d.URL+"/releases/v1/modules/manifest.json")
	tk.Equal(t, "the format", m.FormatVersion, 1)
	tk.Equal(t, "the modules", keysOf(m), "catalog/example/a/iac/pulumi catalog/example/b/iac/tf")
}

func TestTheLastTagAnnouncedIsStable(t *testing.T) {
	d := newDownloads(t)
	for _, tag := range []string{"v1", "v2", "v1"} {
		d.Announce(tag)
	}
	tk.Equal(t, "the stable tag", get(t, d.URL+"/definitions/stable/version.txt").body, "v1\n")
	tk.Equal(t, "the index", get(t, d.URL+"/definitions/releases/index.json").body, `{"releases":["v1","v2"]}`)
}

func TestAPublishedComponentFinishesItsRelease(t *testing.T) {
	d := newDownloads(t)
	tk.Equal(t, "the component", get(t, d.URL+d.PublishComponent("v1", "a", []byte("a"))).body, "a")
	for _, path := range []string{
		"/releases/v1/modules/pulumi/manifest.json",
		"/releases/v1/modules/terraform/manifest.json",
		"/definitions/stable/version.txt",
	} {
		tk.Contains(t, get(t, d.URL+path).body, "v1")
	}
}
