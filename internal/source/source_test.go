package source_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/source"
	tk "github.com/planton-mirror/planton-mirror/internal/testkit"
)

func TestBuiltInLayouts(t *testing.T) {
	for apiVersion, want := range map[string]string{
		"kubernetes.planton.dev/v1": "https://downloads.planton.dev/releases/v0.3.3%2Bcli/modules/pulumi/awsvpc_windows_amd64.exe.gz github",
		"aws.openmcf.org/v1":        "github https://downloads.openmcf.org/releases/v0.3.3%2Bcli/modules/pulumi/awsvpc_windows_amd64.exe.gz",
		"aws.notplanton.dev/v1":     "github",
	} {
		src := tk.Must(source.NewSet().Choose("", apiVersion))
		var places []string
		for _, origin := range src.Places() {
			place, _ := source.Expand(origin, tk.Must(source.ComponentNames(src.Name, "v0.3.3+cli", "awsvpc", source.Platform{OS: "windows", Arch: "amd64"}))[0])
			places = append(places, place)
		}
		tk.Equal(t, apiVersion, strings.Join(places, " "), want)
	}
}

func TestSuffixedTagsComeAfterTheirRelease(t *testing.T) {
	tags := []string{"v0.3.9", "v0.3.24", "v0.3.24-pulumi.kubernetesjob.20260117.0", "v0.3.25", "v0.3.36-pulumi.x.20260128.0"}
	tk.Equal(t, "sorted", slices.IsSortedFunc(tags, source.CompareTags), true)
	tk.Equal(t, "full releases", fmt.Sprint(source.FullReleases(tags)), "[v0.3.25 v0.3.24 v0.3.9]")
}
