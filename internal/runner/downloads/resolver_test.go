//go:build !darwin && !windows

package downloads_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

func versions(needs downloads.Needs, err error) string {
	if err != nil {
		return err.Error()
	}
	var found []string
	for _, chart := range needs.Charts {
		found = append(found, chart.Entry.Version)
	}
	return strings.Join(found, " ")
}

func TestAChartWithNoVersionStaysUntilAnUpgrade(t *testing.T) {
	s := newSite(t)
	s.pin("a", charts(""))
	s.publish("1.1.0+b7")
	s.publish("2.0.0-rc.1")
	s.internet.Reset()
	a := downloads.Asker{Resource: resource("a")}

	tk.Equal(t, "again", versions(s.needs(s.resolver(), a, charts(""))), "1.0.0 1.0.0")
	tk.Equal(t, "requests", len(s.internet.Requests()), 0)
	tk.Equal(t, "with a range that has moved", versions(s.needs(s.resolver(), a, charts("^1.1"))), "1.1.0+b7 1.1.0+b7")
	another := downloads.Asker{Resource: resource("b")}
	tk.Equal(t, "for another", versions(s.needs(s.resolver(), another, charts(""))), "1.1.0+b7 1.1.0+b7")
	a.Upgrade = true
	tk.Equal(t, "upgraded", versions(s.needs(s.resolver(), a, charts(""))), "1.1.0+b7 1.1.0+b7")
}

func TestOtherBytesUnderATagTakeAnUpdate(t *testing.T) {
	s := newSite(t)
	inRegistry := survey.Findings{Charts: charts("1.0.0").Charts[1:]}
	s.pin("a", inRegistry)
	s.internet.Push(registry, fakecharts.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"a": "b"}})
	for _, update := range []bool{false, true} {
		resolver := s.resolver()
		resolver.Update = update
		needs := tk.Must(s.needs(resolver, downloads.Asker{Resource: resource("a"), Upgrade: true}, inRegistry))
		tk.Equal(t, "has moved", needs.Charts[0].Entry.Tag != s.lock.Downloads[0].Tag, update)
		tk.Equal(t, "another resource's entry", resolver.Renewed(s.lock.Downloads[0]).Tag, needs.Charts[0].Entry.Tag)
	}
}

func TestAChartThatIsNotTheIndexsIsNotPinned(t *testing.T) {
	s := newSite(t)
	request := s.internet.PutChart(repository, fakecharts.Chart{Name: "web", Version: "1.0.0"})
	wrong := verify.Bytes([]byte("another")).Digest
	s.internet.List(repository, helmrepo.Entry{Name: "web", Version: "1.0.0", URL: request.Address, Digest: wrong})
	_, err := s.needs(s.resolver(), downloads.Asker{}, charts("1.0.0"))
	tk.Is(t, err, artifact.ErrCorrupt, wrong.String())
}

func TestWhatCannotBeCarriedIsAGapAndAnAbsentChartAnError(t *testing.T) {
	s := newSite(t)
	needs := tk.Must(s.needs(s.resolver(), downloads.Asker{}, survey.Findings{
		Charts: []survey.Chart{
			{Repository: "http://charts.test", Name: "web"}, {Name: "stable/web"},
			{Repository: "https://localhost:8443", Name: "web"},
		},
		Files: []string{"https://files.test/a.yaml?token=hunter2"},
	}))
	gaps := strings.Join(needs.Findings.Gaps, "\n")
	tk.Contains(t, gaps, "must start with https://", "stable/web has no URL", "is on loopback", "a query")
	tk.Lacks(t, gaps, "hunter2")
	tk.Equal(t, "entries", len(needs.Entries()), 0)

	_, err := s.needs(s.resolver(), downloads.Asker{}, charts("9.0.0"))
	tk.Is(t, err, artifact.ErrAbsent, "the newest is 1.0.0", "registry.test")
}

func TestAFrozenResolverTakesNothingNew(t *testing.T) {
	s := newSite(t)
	resolver := s.resolver()
	resolver.Frozen = true
	found := charts("")
	found.Files = []string{latestFile}
	_, err := s.needs(resolver, downloads.Asker{}, found)
	tk.Is(t, err, downloads.ErrNotPinned, "the chart web is not locked", latestFile)
	tk.Lacks(t, strings.Join(s.internet.Requests(), " "), ".tgz", "/blobs/", latestFile)
}

func TestAResourceKeepsItsPinsWhenItsFileMoves(t *testing.T) {
	s := newSite(t)
	s.pin("a", charts(""))
	moved := downloads.ParseResource("elsewhere/a.yaml#Kind/a", "planton.lock")
	tk.Equal(t, "pins after a move", len(moved.PinsIn(s.lock)), 2)
	tk.WriteFile(t, "a.yaml", "")
	tk.Equal(t, "pins of a copy", len(moved.PinsIn(s.lock)), 0)
}

func TestAnUpdateAsksTheOriginAgain(t *testing.T) {
	const versioned = "https://files.test/v1.0.0/a.yaml"
	s := newSite(t)
	s.internet.Put(versioned, []byte("kind: First\n"))
	found := survey.Findings{Files: []string{versioned}}
	s.pin("a", found)
	s.internet.Put(versioned, []byte("kind: Second\n"))
	resolver := s.resolver()
	resolver.Update = true
	needs := tk.Must(s.needs(resolver, downloads.Asker{}, found))
	tk.Equal(t, "the digest", needs.Files[0].Pin().Digest, verify.Bytes([]byte("kind: Second\n")).Digest)
}

func TestARenamedResourceKeepsItsVersion(t *testing.T) {
	s := newSite(t)
	s.pin("a", charts(""))
	s.publish("2.0.0")
	renamed := downloads.Asker{Resource: downloads.ParseResource("a.yaml#Kind/b", "planton.lock")}
	tk.Equal(t, "versions", versions(s.needs(s.resolver(), renamed, charts(""))), "1.0.0 1.0.0")
}
