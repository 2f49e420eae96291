package pulumidist_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var linux = platform.Platform{OS: "linux", Arch: "amd64"}

const archive = "pulumi-resource-widget-v1.2.3-linux-amd64.tar.gz"

func widget(server string) pulumidist.Plugin {
	return pulumidist.Plugin{Kind: "resource", Name: "widget", Version: "1.2.3", Server: server}
}

func TestAnArchivesNameRoundTripsThroughHyphens(t *testing.T) {
	want := pulumidist.Plugin{Kind: "resource", Name: "azure-v2-native", Version: "1.2.3-alpha.1+v4"}
	got, on, err := pulumidist.ParseArchive(want.Archive(linux))
	tk.OK(t, err)
	tk.Equal(t, "the plugin", got, want)
	tk.Equal(t, "the platform", on, linux)
}

func TestOtherFilesAreNoPluginArchives(t *testing.T) {
	for _, asset := range []string{"pulumi-v3.1.0-linux-x64.tar.gz", "pulumi-thing-a-v1.0.0-linux-amd64.tar.gz"} {
		_, _, err := pulumidist.ParseArchive(asset)
		tk.Is(t, err, fault.ErrInvalid, asset)
	}
}

func TestAPluginsServerGivesItsRelease(t *testing.T) {
	set := source.NewSet(
		source.Source{Name: "acme/files", Origins: []string{"https://files.test/{version}/{asset}"}},
		source.Source{Name: "acme/lab", Origins: []string{"gitlab://lab.test/7"}},
	)
	for server, want := range map[string]string{
		"":                               "pulumi/pulumi-widget/v1.2.3",
		pulumidist.PluginFallbackURL:     "pulumi/pulumi-widget/v1.2.3",
		"github://api.github.com/acme":   "acme/pulumi-widget/v1.2.3",
		"github://hub.test/acme/plugins": "acme/plugins/v1.2.3",
		"https://files.test/${VERSION}/": "acme/files/v1.2.3",
		"gitlab://lab.test/7":            "acme/lab/v1.2.3",
		"https://github.com/acme/x/releases/download/r${VERSION}": "acme/x/r1.2.3",
	} {
		name, err := pulumidist.PluginName(set, widget(server), linux)
		tk.OK(t, err)
		tk.Equal(t, server, name.String(), want+"/"+archive)
	}
}

func TestAServerThatNoSourceHasIsRefused(t *testing.T) {
	_, err := pulumidist.PluginName(source.NewSet(), widget("https://user:secret@files.test"), linux)
	tk.Is(t, err, artifact.ErrRefused, "the plugin server https://files.test:")
}

func TestASourceMadeForAServerHasItsPlugin(t *testing.T) {
	for _, server := range []string{"https://files.test/${NAME}", "gitlab://lab.test/7"} {
		made := pulumidist.ForServer(widget(server), linux)
		name := tk.Must(pulumidist.PluginName(source.NewSet(made), widget(server), linux))
		tk.Equal(t, server, name.Source(), made.Name)
	}
}

func TestTheCLIsNames(t *testing.T) {
	for on, want := range map[platform.Platform]string{
		linux:                          "pulumi-v3.1.0-linux-x64.tar.gz",
		{OS: "windows", Arch: "arm64"}: "pulumi-v3.1.0-windows-arm64.zip",
	} {
		cli, checksums, err := pulumidist.CLINames("v3.1.0", on)
		tk.OK(t, err)
		tk.Equal(t, "the archive", cli.String(), "pulumi/pulumi/v3.1.0/"+want)
		tk.Equal(t, "the checksums", checksums.Asset(), "pulumi-3.1.0-checksums.txt")
	}
	_, _, err := pulumidist.CLINames("3 or so", linux)
	tk.Is(t, err, fault.ErrInvalid, "the Pulumi version")
}

// override rewrites a plugin's server as Pulumi does: by the first pattern that matches.
func override(overrides, server string) string {
	for pair := range strings.SplitSeq(overrides, ",") {
		pattern, replacement, _ := strings.Cut(pair, "=")
		if compiled := regexp.MustCompile(pattern); compiled.MatchString(server) {
			return compiled.ReplaceAllString(server, replacement)
		}
	}
	return server
}

func TestAnOverriddenURLGivesItsServerBack(t *testing.T) {
	overrides := pulumidist.PluginOverrides("http://mirror.test", false)
	for _, server := range []string{"github://api.github.com/acme/x", "gitlab://lab.test/7", "https://files.test/a/b"} {
		rest := strings.TrimPrefix(override(overrides, server), "http://mirror.test/plugins/")
		got, _, err := pulumidist.ParsePluginPath(rest + "/" + archive)
		tk.OK(t, err)
		tk.Equal(t, "the server", got.Server, server)
	}
}

func TestAServerOfAnotherKindIsRefused(t *testing.T) {
	rest := strings.TrimPrefix(override(pulumidist.PluginOverrides("", false), "git://host.test/x"), "/plugins/")
	_, _, err := pulumidist.ParsePluginPath(rest + "/" + archive)
	tk.Is(t, err, artifact.ErrRefused, "cannot be mirrored")
}

func TestOnlyAnOpenHTTPSRootGetsTheRoutesThatKnowLatest(t *testing.T) {
	for _, c := range []struct{ url, token, want string }{
		{"https://mirror.test/", "", "github://mirror.test/acme/x"},
		{"https://mirror.test/sub", "", "https://mirror.test/sub/plugins/github/acme/x"},
		{"http://mirror.test", "", "http://mirror.test/plugins/github/acme/x"},
		{"https://mirror.test", "a=b,$1", "https://token:a%3Db%2C%241@mirror.test/plugins/github/acme/x"},
	} {
		overrides := pulumidist.MirrorEnv(c.url, c.token)[0].Value
		tk.Equal(t, c.url, override(overrides, "github://api.github.com/acme/x"), c.want)
	}
}
