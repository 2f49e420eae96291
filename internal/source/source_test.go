package source_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/source"
	tk "github.com/planton-mirror/planton-mirror/internal/testkit"
)

func TestAnAPIVersionPicksItsSource(t *testing.T) {
	for apiVersion, want := range map[string]string{
		"kubernetes.planton.dev/v1alpha1": "plantonhq/planton [downloads github]",
		"aws.openmcf.org/v1":              "plantonhq/openmcf [github downloads]",
		"aws.notplanton.dev/v1":           "plantonhq/project-planton [github]",
	} {
		src := tk.Must(source.NewSet().Choose("", apiVersion))
		tk.Equal(t, apiVersion, fmt.Sprint(src.Name, " ", src.Places()), want)
	}
}

func TestSuffixedTagsComeAfterTheirRelease(t *testing.T) {
	tags := []string{"v0.3.9", "v0.3.24", "v0.3.24-pulumi.kubernetesjob.20260117.0", "v0.3.25", "v0.3.36-pulumi.x.20260128.0"}
	tk.Equal(t, "sorted", slices.IsSortedFunc(tags, source.CompareTags), true)
	tk.Equal(t, "full releases", fmt.Sprint(source.FullReleases(tags)), "[v0.3.25 v0.3.24 v0.3.9]")
}
