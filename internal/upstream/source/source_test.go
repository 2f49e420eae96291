package source_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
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

// oldestFirst are tags as people read them.
var oldestFirst = []string{
	"flagd/v0.9.0", "flagd/v0.10.0", "nightly", "release-9", "release-10",
	"v0.3.2", "v0.3.2.20260107.0", "v0.3.9", "v0.3.24", "v0.3.24-pulumi.job.20260117.9", "v0.3.24-pulumi.job.20260117.10", "v0.3.25",
	"1.9.0", "v1.9.1", "1.10.0-dev", "1.10.0-alpha.2", "1.10.0-beta", "1.10.0-rc.9", "1.10.0rc10", "1.10.0-RC.11", "1.10.0", "1.10.0+build.1",
	"2026-9-30", "2026-10-01", "99999999999999999998.0", "99999999999999999999.0",
}

func TestTagsAreOrderedAsPeopleReadThem(t *testing.T) {
	for i, a := range oldestFirst {
		for j, b := range oldestFirst {
			tk.Equal(t, a+" against "+b, source.CompareTags(a, b), cmp.Compare(i, j))
		}
	}
}

func TestFullReleases(t *testing.T) {
	tk.Equal(t, "newest first", fmt.Sprint(source.FullReleases(oldestFirst)), "[1.10.0 v1.9.1 1.9.0 v0.3.25 v0.3.24 v0.3.9 v0.3.2]")
}

func TestACredentialBelongsToOneOrigin(t *testing.T) {
	const vendor, same, other = "https://vendor.example/{asset}", "https://VENDOR.example/old/{asset}", "https://vendor.example:8443/{asset}"
	for _, c := range []struct {
		origins     []string
		credentials []source.Credential
		want        string // the variables for github, vendor, same and other
	}{
		{nil, nil, "TOKEN,,,"},
		{[]string{vendor}, nil, ",TOKEN,,"},
		{[]string{source.GitHub, vendor, same, other}, nil, ",TOKEN,TOKEN,"},
		{[]string{vendor, other, source.GitHub}, []source.Credential{{Host: "github", Env: "A"}, {Host: "vendor.example:8443", Env: "B"}}, "A,TOKEN,,B"},
	} {
		s := source.Source{Name: "a/b", Origins: c.origins, TokenEnv: "TOKEN", Credentials: c.credentials}
		tk.OK(t, s.Validate())
		var got []string
		for _, origin := range []string{source.GitHub, vendor, same, other} {
			got = append(got, s.CredentialFor(origin).Env)
		}
		tk.Equal(t, fmt.Sprint(c.origins), strings.Join(got, ","), c.want)
	}
	stray := source.Source{Name: "a/b", Origins: []string{vendor}, Credentials: []source.Credential{{Host: "vendor.exmaple", Env: "A"}}}
	tk.Is(t, stray.Validate(), fault.ErrInvalid, "one of the source's origins")
}
