package componentname_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestAKindIsPublishedInLowerCaseWithoutSeparators(t *testing.T) {
	tk.Equal(t, "the component", tk.Must(componentname.OfKind("Kubernetes-Cron_Job")), "kubernetescronjob")
	for _, kind := range []string{"", "../job", "job*", strings.Repeat("a", 101)} {
		_, err := componentname.OfKind(kind)
		tk.Is(t, err, fault.ErrInvalid, "is not a kind")
	}
}

func TestOnlyEarlyLinuxReleasesHaveANameWithoutAPlatform(t *testing.T) {
	for _, c := range []struct{ source, platform, want string }{
		{contract.FirstSource, "linux/amd64", "pulumi-job_linux_amd64.gz pulumi-job.gz"},
		{contract.FirstSource, "windows/amd64", "pulumi-job_windows_amd64.exe.gz"},
		{contract.CurrentSource, "linux/amd64", "pulumi-job_linux_amd64.gz"},
	} {
		var assets []string
		on := tk.Must(platform.Parse(c.platform))
		for _, name := range tk.Must(componentname.Candidates(c.source, "v1", "job", on)) {
			assets = append(assets, name.Asset())
		}
		tk.Equal(t, c.source+" on "+c.platform, strings.Join(assets, " "), c.want)
	}
}

func TestCandidatesNeedASoundTag(t *testing.T) {
	_, err := componentname.Candidates("acme/x", "../v1", "job", platform.Host())
	tk.Is(t, err, fault.ErrInvalid, "is not a tag")
}

func TestParseAsset(t *testing.T) {
	const none = "no component"
	for asset, want := range map[string]string{
		"pulumi-job_darwin_arm64.gz":      "job darwin/arm64",
		"pulumi-job_windows_amd64.exe.gz": "job windows/amd64",
		"pulumi-job_windows_amd64.gz":     "job windows/amd64",
		"pulumi-job_linux_amd64.exe.gz":   "job linux/amd64",
		"pulumi-job.gz":                   "job linux/amd64",
		"pulumi-job.exe.gz":               "job linux/amd64",
		"pulumi-job_linux.gz":             none,
		"pulumi-Job.gz":                   none,
		"pulumi-job.tar.gz":               none,
		"terraform-job.zip":               none,
	} {
		got := none
		if component, on, ok := componentname.ParseAsset(asset); ok {
			got = component + " " + on.String()
		}
		tk.Equal(t, asset, got, want)
	}
}
