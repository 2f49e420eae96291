package download_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

var someDigest = tk.Must(artifact.ParseDigest(strings.Repeat("ab", 32)))

func parse(text string) download.Address { return tk.Must(download.Parse(text)) }

func TestAnAddressHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"https://Charts.Example.com.:443/a/index.yaml#top": "https://charts.example.com/a/index.yaml",
		"https://h.test:08443/a-1.0.0%2Bb.tgz":             "https://h.test:8443/a-1.0.0+b.tgz",
		"https://h.test/a%20b.yaml":                        "https://h.test/a%20b.yaml",
		"oci://r.test:5000/a/b:1.0.0_x":                    "oci://r.test:5000/a/b:1.0.0_x",
		"oci://r.test/a:1.0.0@" + someDigest.String():      "oci://r.test/a@" + someDigest.String(),
		"oci://docker.io/a/b:1":                            "oci://registry-1.docker.io/a/b:1",
		"oci://r.test/a":                                   "oci://r.test/a",
	} {
		tk.Equal(t, text, parse(text).String(), want)
		tk.Equal(t, text, parse(want), parse(text))
	}
}

func TestWhatCouldMeanSomethingElseIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "http://h.test/a", "file:///etc/passwd", "https://h.test", "https://h.test/", "https://h.test/a/",
		"https://u:hunter2@h.test/a", "https://h.test/a?sig=hunter2", "https://h.test/a?",
		"https://h.test/a/../b", "https://h.test/a/%2e%2e/b", "https://h.test/a/%252e%252e/b", "https://h.test/a/..;/b",
		"https://h.test/a%2Fb", "https://h.test//a", "https://h.test/a%5Cb", "https://h.test/a%00",
		"https://[::1]/a", "https://h_1.test/a", "https://h.test:0/a", "https://h.test:70000/a",
		"oci://r.test/Upper:1", "oci://r.test/a:", "oci://r.test/a:1+b", "oci://r.test/a@" + someDigest.Hex(),
	} {
		_, err := download.Parse(text)
		tk.Is(t, err, fault.ErrInvalid)
		tk.Lacks(t, err.Error(), "hunter2")
	}
}

func TestAKindAndAVersionComeFromTheSpelling(t *testing.T) {
	commit := strings.Repeat("c", 40)
	for text, want := range map[string]string{
		"https://h.test/charts/cert-manager-v1.15.2.tgz":          "chart v1.15.2 false",
		"https://h.test/k8s-2-app-1.0.0-rc.1+b7.tgz":              "chart 1.0.0-rc.1+b7 false",
		"https://h.test/o/r/releases/download/v1.2.1/install.yml": "file v1.2.1 false",
		"https://h.test/o/r/" + commit + "/crds.yaml.gz":          "file " + commit + " false",
		"https://h.test/operator-0.9.1.yaml":                      "file 0.9.1 false",
		"https://h.test/o/r/release-1.26/crds.yaml":               "moving  true",
		"https://h.test/pipeline/latest/release.yaml":             "moving  true",
		"https://h.test/app-1.0.0-SNAPSHOT.tgz":                   "moving  true",
		"https://h.test/snapshot-controller-3.0.6.tgz":            "chart 3.0.6 false",
		"https://h.test/v1.2.3/index.yaml":                        "moving  true",
		"oci://r.test/app":                                        "moving  true",
		"oci://r.test/app:1.0.0":                                  "oci  true",
		"oci://r.test/app@" + someDigest.String():                 "oci  false",
	} {
		a := parse(text)
		tk.Equal(t, text, fmt.Sprint(a.Kind(), " ", a.Version(), " ", a.Moves()), want)

		name := a.NameOf(someDigest)
		kind, _ := download.KindOfSource(name.Source())
		tk.Equal(t, "the kind of its source", kind, a.Kind())
		tk.Equal(t, "gives its name", a.Gives(name), true)
		tk.Equal(t, "the kind of asset", assetkind.Of(name), assetkind.File)
		_, isProvider := tofudist.ProviderOf(name.Source())
		tk.Equal(t, "is a provider", isProvider, false)
	}
}

// Stores and locks hold these names.
func TestNamesNeverChange(t *testing.T) {
	for text, want := range map[string]string{
		"https://h.test:8443/1.0.0/app-1.0.0.tgz": "h.test_8443/chart-app-159fa4ebcc90782f52e27725/1.0.0/chart",
		"https://h.test/index.yaml":               "h.test/moving-index-yaml-90a96084b76fd856c2fe232c/sha256-HEX/file",
		"oci://r.test/a/app:1.0.0":                "r.test/oci-app-59095526c38dfc39060215b8/sha256-HEX/chart.tar",
	} {
		name := parse(text).NameOf(someDigest).String()
		tk.Equal(t, text, strings.Replace(name, someDigest.Hex(), "HEX", 1), want)
	}
}

func TestVersionsShareASourceAndNothingElseDoes(t *testing.T) {
	first := parse("https://h.test/d/app-1.0.0/app-1.0.0.tgz")
	second := parse("https://h.test/d/app-2.0.0/app-2.0.0.tgz")
	elsewhere := parse("https://h.test/d/app-2.0.0/app-1.0.0.tgz")
	name, _ := first.FixedName()
	tk.Equal(t, "source", first.Source(), second.Source())
	tk.Equal(t, "another version gives it", second.Gives(name), false)
	tk.Equal(t, "another folder gives it", elsewhere.Gives(name), false)
	other := parse("oci://r.test/b:1").NameOf(someDigest)
	tk.Equal(t, "another repository gives it", parse("oci://r.test/a:1").Gives(other), false)
}

func TestARuleAllowsWholeSegmentsOnItsOwnPort(t *testing.T) {
	list := download.Allowlist{
		tk.Must(download.ParseRule("https://H.test/org/repo/")), tk.Must(download.ParseRule("r.test:5000")),
		tk.Must(download.ParseRule("docker.io/org")),
	}
	for text, want := range map[string]bool{
		"https://h.test/org/repo/a":      true,
		"oci://h.test/org/repo:1":        true,
		"oci://docker.io/org/a:1":        true,
		"oci://r.test:5000/any:1":        true,
		"https://h.test/org/repo-2/a":    false,
		"https://h.test/org/a":           false,
		"https://h.test:8443/org/repo/a": false,
		"https://x.h.test/org/repo/a":    false,
		"oci://r.test/any:1":             false,
	} {
		tk.Equal(t, text, list.Allows(parse(text)), want)
	}
	for _, text := range []string{"", "*.test", "h.test/*", "http://h.test", "h.test/../a", "u@h.test"} {
		_, err := download.ParseRule(text)
		tk.Is(t, err, fault.ErrInvalid)
	}
}

func TestARefusalGivesTheSettingThatAllowsIt(t *testing.T) {
	for text, rule := range map[string]string{
		"https://h.test/index.yaml":                                "h.test",
		"https://h.test/o/r/releases/download/a-1.0.0/a-1.0.0.tgz": "h.test/o/r/releases/download",
		"oci://r.test:5000/o/a:1":                                  "r.test:5000/o/a",
	} {
		err := download.Allowlist{}.Check(parse(text))
		tk.Is(t, err, fault.ErrDenied)
		tk.Contains(t, err.Error()+".", "--allow-host "+rule+".")
		tk.OK(t, download.Allowlist{tk.Must(download.ParseRule(rule))}.Check(parse(text)))
	}
}
