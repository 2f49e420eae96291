package plugins_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

var files = fakehub.ExamplePlugin

func newSite(t *testing.T) *testproject.Site {
	site := testproject.New(t)
	site.Hub.PutPlugin(files, fakehub.PluginArchive(files, []byte("the plugin")))
	return site
}

func install(t *testing.T, p *project.Project, opts plugins.InstallOptions) error {
	return plugins.New(p).Install(t.Context(), files, opts)
}

func programPath() string {
	folder := plugincache.Default().Folder(files)
	return filepath.Join(folder.Dir, folder.Program)
}

func TestRulesCorrectWhatABinaryLinks(t *testing.T) {
	site := newSite(t)
	site.Configure("plugins: [{module: github.com/pulumi/pulumi-gcp, exclude: true}]")
	program := fakehub.GoProgram("example.com/a",
		"github.com/pulumi/pulumi-files/sdk@v1.0.0", "github.com/pulumi/pulumi-gcp/sdk/v9@v9.4.0")
	linked := tk.Must(plugins.New(site.Project()).LinkedBy(releases.Ref{}, tk.WriteFile(t, "a", program)))
	tk.Equal(t, "the plugins", fmt.Sprint(linked), "[resource-files-v1.0.0]")
}

func TestAWrongChecksumInstallsNothing(t *testing.T) {
	site := newSite(t)
	wrong := verify.Bytes(nil).Digest
	own := tk.WriteFile(t, "own.tar.gz", fakehub.PluginArchive(files, []byte("own")))
	for _, opts := range []plugins.InstallOptions{{Checksum: wrong}, {Checksum: wrong, File: own}} {
		tk.Is(t, install(t, site.Project(), opts), artifact.ErrCorrupt, wrong.String())
	}
	tk.Equal(t, "installed", plugincache.Default().Has(files), false)
}

func TestADamagedPluginIsNamedByDiagnoseAndDisownedBeforeARun(t *testing.T) {
	site := newSite(t)
	tk.OK(t, install(t, site.Project(), plugins.InstallOptions{}))
	tk.OK(t, os.Truncate(programPath(), 3))
	found := plugins.New(site.Project()).Diagnose(t.Context())
	tk.Is(t, found[0], artifact.ErrCorrupt, "planton plugin install resource files 1.0.0")
	tk.OK(t, plugins.New(site.Project()).Check(t.Context(), nil))
	tk.Equal(t, "installed", plugincache.Default().Has(files), false)
	tk.OK(t, plugins.New(site.Project()).Ensure(t.Context(), files))
	tk.Equal(t, "the program", testproject.Read(programPath()), "the plugin")
}

func TestLockedRefusesAPluginThatIsNotPinned(t *testing.T) {
	site := newSite(t)
	tk.WriteFile(t, lockfile.FileName, "format: 1")
	err := plugins.New(site.Project("locked", "true")).Check(t.Context(), []pulumidist.Plugin{files})
	tk.Is(t, err, artifact.ErrRefused, "planton lock --plugin resource-files-v1.0.0")
}

func TestServersThatAreOftenMistyped(t *testing.T) {
	named := plugins.New(newSite(t).Project())
	for server, want := range map[string]string{
		"https://github.com/acme/pulumi-files.git": "use github://api.github.com/acme/pulumi-files",
		"https://get.example/v1/plugin.tar.gz":     "use https://get.example/v1",
	} {
		plugin := files
		plugin.Server = server
		_, err := named.ArchiveName(plugin, platform.Host())
		tk.Is(t, err, fault.ErrInvalid, want)
	}
}

// proxyURL starts routing, and returns where Pulumi would be sent.
func proxyURL(t *testing.T, site *testproject.Site) string {
	env, stop, err := plugins.New(site.Project()).Route(t.Context(), plugins.AsArchive)
	tk.OK(t, err)
	t.Cleanup(stop)
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+/\w+`).FindString(strings.Join(env, " "))
}

func statusOf(url string) int {
	response := tk.Must(http.Get(url))
	response.Body.Close()
	return response.StatusCode
}

func TestTheProxyServesOnlyThoseWhoKnowItsPath(t *testing.T) {
	url := proxyURL(t, newSite(t))
	route := "/plugins/github/pulumi/pulumi-files/" + files.Archive(platform.Host())
	tk.Equal(t, "with the path", statusOf(url+route), http.StatusOK)
	tk.Equal(t, "with another", statusOf(url+"x"+route), http.StatusNotFound)
}

func TestTheProxySaysOnceWhyItFails(t *testing.T) {
	site := testproject.New(t)
	url := proxyURL(t, site) + "/plugins/github/pulumi/pulumi-files/" + files.Archive(platform.Host())
	for range 3 {
		tk.Equal(t, "the status", statusOf(url), http.StatusNotFound)
	}
	tk.Equal(t, "notices", strings.Count(site.Notices.String(), "Cannot get the plugin"), 1)
}
