package mirror

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	chartRepository = "https://charts.test/stable"
	latestURL       = "https://files.test/latest/release.yaml"
)

var appChart = fakecharts.Chart{Name: "app", Version: "1.0.0"}

// startWithCharts returns a mirror that allows a stand-in's hosts, and asks again for all that moves.
func startWithCharts(t *testing.T, settings ...string) (*rig, *fakecharts.Internet) {
	web := fakecharts.New(t)
	web.Use(t)
	usual := []string{
		"ca-file", web.CAFile, "allow-host", "charts.test/stable,files.test,registry.test", "revalidate-after", "0s",
	}
	return start(t, nil, append(usual, settings...)...), web
}

func requestFor(address string) download.Request {
	return download.Request{Address: tk.Must(download.Parse(address))}
}

func (r *rig) ask(request download.Request) wire.Download {
	r.Helper()
	answer, err := r.remote().Download(r.Context(), request)
	tk.OK(r, err)
	return answer
}

func (r *rig) failsFor(request download.Request, kind error, words ...string) {
	r.Helper()
	_, err := r.remote().Download(r.Context(), request)
	tk.Is(r, err, kind, words...)
}

func (r *rig) gives(request download.Request, want []byte) artifact.Record {
	r.Helper()
	record := r.ask(request).Record
	r.serves(source.DownloadPath(record.Name), want)
	return record
}

func (r *rig) allowedHosts() string {
	return fmt.Sprint(tk.Must(remote.Get[wire.Sources](r.Context(), r.remote(), "/v1/sources")).AllowedHosts)
}

func (r *rig) notes() int { return len(tk.Must(filepath.Glob(r.dir("store", "references", "*", "*")))) }

func TestNoHostIsAllowedUntilItIsListed(t *testing.T) {
	r, web := startWithCharts(t, "allow-host", "", "allow", "*")
	chart := web.PutChart(chartRepository, appChart)
	name, _ := chart.Address.FixedName()
	r.failsFor(chart, fault.ErrDenied, "--allow-host charts.test/stable")
	tk.Contains(t, string(r.want(403, source.DownloadPath(name)).body), "--allow-host charts.test")

	r.restart("allow-host", "charts.test/stable")
	r.want(404, source.DownloadPath(name))
	r.failsFor(download.Request{Address: chart.Address, Index: requestFor("https://a.test/index.yaml").Address},
		fault.ErrDenied, "--allow-host a.test")
	tk.Equal(t, "requests", len(web.Requests()), 0)
	r.gives(chart, appChart.Archive())

	r.restart("allow-host", "charts.test/other")
	tk.Contains(t, string(r.want(403, source.DownloadPath(name)).body), "--allow-host charts.test/stable")
}

func TestPolicyAppliesToDownloads(t *testing.T) {
	r, web := startWithCharts(t, "require-token", "true",
		"file", "rules: [{name: no-files, action: deny, source: [files.test/*]}]")
	r.failsFor(requestFor(latestURL), fault.ErrDenied, "no-files")
	chart := web.PutChart(chartRepository, appChart)
	path := "/v1/downloads?url=" + url.QueryEscape(chart.Address.String())
	r.want(401, path)
	limited := r.token(wire.Caller{Name: "ci", Scope: wire.Read, Sources: []string{"pulumi/*"}}, time.Time{})
	r.want(403, path, bearer(limited.Token)...)
	tk.Equal(t, "requests", len(web.Requests()), 0)
	r.decide(wire.Event{Kind: wire.Block, Subject: r.ask(chart).Record.Content.Digest.String(), Reason: "a flaw"})
	r.failsFor(chart, fault.ErrBlocked, "a flaw")
}

func TestAChartIsCheckedByAHeldIndexAndKeepsItsFirstBytes(t *testing.T) {
	r, web := startWithCharts(t)
	chart := web.PutChart(chartRepository, appChart)
	index, bare := download.Request{Address: chart.Index}, download.Request{Address: chart.Address}
	r.ask(index)
	replaced := fakecharts.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{"values.yaml": "a: b"}}
	web.Put(chart.Address.String(), replaced.Archive())
	r.failsFor(bare, artifact.ErrCorrupt, "index lists")
	r.want(404, "/v1/content/"+verify.Bytes(replaced.Archive()).Digest.String())

	web.PutChart(chartRepository, appChart)
	tk.Equal(t, "verified", r.gives(bare, appChart.Archive()).Verified, true)

	web.PutChart(chartRepository, replaced)
	r.ask(index)
	tk.Eventually(t, "the operator is told", func() bool { return strings.Contains(r.log.String(), "held aside") })
	tk.Contains(t, string(r.want(200, "/v1/records?changed=true").body), chart.Address.Source())
	web.Reset()
	r.gives(chart, appChart.Archive())
	tk.Equal(t, "requests for a hit", len(web.Requests()), 0)
}

func TestWhatMovesIsNotedOnlyWhenItChangesAndSurvivesARestart(t *testing.T) {
	r, web := startWithCharts(t)
	latest := requestFor(latestURL)
	for _, text := range []string{"kind: A", "kind: A", "kind: B", "kind: A"} {
		web.Put(latestURL, []byte(text))
		r.gives(latest, []byte(text))
	}
	tk.Equal(t, "notes", r.notes(), 3)

	r.forget("index.db")
	web.Reset()
	tk.Equal(t, "stale", r.ask(latest).Stale, "")
	tk.Equal(t, "bytes after a restart", web.Sent(), 0)

	web.Put(latestURL, []byte("<!DOCTYPE html><html>Sign in</html>"))
	tk.Contains(t, r.ask(latest).Stale, "HTML")
	web.SetDown(true)
	tk.Contains(t, r.ask(latest).Stale, "503")
	r.gives(latest, []byte("kind: A"))
	web.SetDown(false)
	web.Handle(latestURL, nil)
	r.failsFor(latest, artifact.ErrAbsent)
}

func TestAskersShareOneRequest(t *testing.T) {
	r, web := startWithCharts(t, "revalidate-after", "1h")
	release := make(chan struct{})
	web.Handle(latestURL, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		fmt.Fprint(w, "kind: A")
	}))
	for range 5 {
		r.want(202, "/v1/downloads?wait=0s&url="+latestURL)
	}
	close(release)
	r.gives(requestFor(latestURL), []byte("kind: A"))
	r.ask(requestFor(latestURL))
	tk.Equal(t, "requests", len(web.Requests()), 1)
}

func TestAChildAsksItsParentAndListsItsHosts(t *testing.T) {
	parent, web := startWithCharts(t)
	child := start(t, nil, "parent", parent.front.URL, "revalidate-after", "0s")
	tk.Eventually(t, "it has the parent's hosts", func() bool { return child.allowedHosts() == parent.allowedHosts() })
	child.gives(web.PutChart(chartRepository, appChart), appChart.Archive())
	child.ask(download.Request{Address: web.Push("oci://registry.test/charts", appChart)})
	child.failsFor(requestFor("https://a.test/index.yaml"), fault.ErrDenied, "--allow-host a.test")
	web.Put(latestURL, []byte("kind: A"))
	child.gives(requestFor(latestURL), []byte("kind: A"))
	web.SetDown(true)
	tk.Contains(t, child.ask(requestFor(latestURL)).Stale, "503")

	child.restart("parent", "http://"+tk.FreeAddress())
	tk.Equal(t, "hosts with the parent away", child.allowedHosts(), parent.allowedHosts())
	child.restart("offline", "true")
	child.gives(requestFor(latestURL), []byte("kind: A"))
}
