package source_test

import (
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

func TestACredentialBelongsToOneOrigin(t *testing.T) {
	const vendor, same, other = "https://vendor.example/{asset}",
		"https://VENDOR.example/old/{asset}", "https://vendor.example:8443/{asset}"
	for _, c := range []struct {
		origins     []string
		credentials []source.Credential
		want        string // the variables for github, vendor, same and other
	}{
		{nil, nil, "TOKEN,,,"},
		{[]string{vendor}, nil, ",TOKEN,,"},
		{[]string{source.GitHub, vendor, same, other}, nil, ",TOKEN,TOKEN,"},
		{[]string{vendor, other, source.GitHub},
			[]source.Credential{{Host: "github", Env: "A"}, {Host: "vendor.example:8443", Env: "B"}}, "A,TOKEN,,B"},
	} {
		s := source.Source{Name: "a/b", Origins: c.origins, TokenEnv: "TOKEN", Credentials: c.credentials}
		tk.OK(t, s.Validate())
		var got []string
		for _, origin := range []string{source.GitHub, vendor, same, other} {
			got = append(got, s.CredentialFor(origin).Env)
		}
		tk.Equal(t, fmt.Sprint(c.origins), strings.Join(got, ","), c.want)
	}
	stray := source.Source{Name: "a/b", Origins: []string{vendor},
		Credentials: []source.Credential{{Host: "vendor.exmaple", Env: "A"}}}
	tk.Is(t, stray.Validate(), fault.ErrInvalid, "one of the source's origins")
}
