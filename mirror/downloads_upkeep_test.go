package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// gap is a mirror with charts to fetch, and an offline one that trusts its bundles.
type gap struct {
	outside, inside *rig
	web             *fakecharts.Internet
	// keys is the path of the pair, without a suffix.
	keys string
}

func newGap(t *testing.T) gap {
	g := gap{keys: filepath.Join(t.TempDir(), "site")}
	t.Setenv(bundle.PasswordVariable, "")
	tk.Must(bundle.GenerateKey(g.keys))
	g.outside, g.web = startWithCharts(t)
	g.inside = start(t, nil, "offline", "true", "trust-key", g.keys+".pub")
	return g
}

// export returns the path of a bundle.
func (g gap) export(request export.Request) string {
	r := g.outside
	r.Helper()
	exporter := export.Exporter{Mirror: r.remote(), Notice: func(string) {}}
	plan, err := exporter.Plan(r.Context(), request, r.TempDir())
	tk.OK(r, err)
	defer plan.Close()
	tk.OK(r, errors.Join(plan.LeftOut...))
	var file bytes.Buffer
	tk.OK(r, bundle.Write(&file, plan.Inventory, plan.SBOM, tk.Must(bundle.LoadPrivateKey(g.keys+".key")), plan.Open))
	return tk.WriteFile(r, filepath.Join(r.TempDir(), "bundle.tar"), file.Bytes())
}

func (g gap) bring(path string) {
	g.inside.Helper()
	got := g.inside.importBundle(tk.Must(os.ReadFile(path)))
	tk.Equal(g.inside, string(got.body), got.status, 200)
}

func (g gap) wants() (lines string) {
	for _, want := range tk.Must(remote.Get[[]wire.Want](g.inside.Context(), g.inside.remote(), "/v1/admin/wants")) {
		lines += want.Line() + "\n"
	}
	return lines
}

func (g gap) meetWants() string {
	path := g.export(export.Request{Wants: tk.WriteFile(g.inside, filepath.Join(g.inside.TempDir(), "w"), g.wants())})
	g.bring(path)
	return path
}

// lockOf pins what the requests give, through a mirror that is used for nothing else.
func (g gap) lockOf(requests ...download.Request) (path string, pins []wire.Pinned) {
	t := g.outside.T
	other := start(t, nil, "ca-file", g.web.CAFile, "allow-host", g.outside.config.Settings["allow-host"])
	lock := lockfile.Lock{Format: 2, PinsDownloads: true}
	for _, request := range requests {
		r := other.ask(request).Record
		pin := lockfile.Pin{Name: r.Name, Digest: r.Content.Digest, Size: r.Content.Size, Blake3: r.Blake3}
		lock.Downloads = append(lock.Downloads, lockfile.Entry{
			Name: "app", Source: r.Name.Source(), Tag: r.Name.Tag(), Version: "1.0.0",
			URL: request.Address, Index: request.Index, Files: []lockfile.File{pin.File(lockfile.AnyPlatform)},
		})
		pins = append(pins, wire.Pinned{Name: r.Name, Digest: pin.Digest, URL: request.Address, Index: request.Index})
	}
	path = filepath.Join(t.TempDir(), "planton.lock")
	tk.OK(t, lock.Write(path))
	return path, pins
}

func (g gap) publishOneOfEach() (chart, tag, latest download.Request) {
	g.web.Put(latestURL, []byte("kind: A"))
	tag.Address = g.web.Push("oci://registry.test/charts", appChart)
	return g.web.PutChart(chartRepository, appChart), tag, requestFor(latestURL)
}

func TestABundleCarriesALocksDownloadsAndWhatLeadsToThem(t *testing.T) {
	for _, trees := range []bool{false, true} {
		g := newGap(t)
		chart, tag, latest := g.publishOneOfEach()
		lock, pins := g.lockOf(chart, tag, latest)
		first := g.export(export.Request{Lock: lock, Trees: trees})
		g.bring(first)
		g.inside.gives(chart, appChart.Archive())
		g.inside.gives(latest, []byte("kind: A"))
		tk.Equal(t, "the tag", g.inside.ask(tag).Record.Name, pins[1].Name)
		g.inside.ask(download.Request{Address: tag.Address.Tags()})
		index := download.Request{Address: chart.Index}
		old := g.inside.ask(index).Record
		for _, rule := range []string{"charts.test/stable", "files.test/latest", "registry.test/charts/app"} {
			tk.Contains(t, g.inside.allowedHosts(), rule)
		}
		tk.Lacks(t, string(g.inside.want(200, "/v1/sources").body), chart.Address.Source())

		g.web.PutChart(chartRepository, fakecharts.Chart{Name: "app", Version: "2.0.0"})
		second := g.export(export.Request{Lock: lock, Since: first, Trees: trees})
		tk.Equal(t, "objects in the next bundle", len(tk.Must(bundle.ReadInventory(second)).Objects), 1)
		g.bring(second)
		g.bring(first)
		tk.Equal(t, "an old bundle brings back its index", g.inside.ask(index).Record.Name == old.Name, false)
	}
}

func TestAMissInsideBecomesAWantThatABundleMeets(t *testing.T) {
	g := newGap(t)
	chart, tag, latest := g.publishOneOfEach()
	for _, request := range []download.Request{chart, tag, latest} {
		g.inside.failsFor(request, fault.ErrOffline, request.Address.String())
		tk.Contains(t, g.wants(), request.Address.String())
		tk.Contains(t, string(g.inside.want(200, "/", bearer(adminToken)...).body), request.Address.String())
	}
	name, _ := chart.Address.FixedName()
	g.inside.want(503, source.DownloadPath(name))
	tk.Contains(t, g.wants(), chart.Address.String()+" "+chart.Index.String()+"  # asked for 2 times")

	g.meetWants()
	tk.Equal(t, "wants", g.wants(), "")
	g.inside.ask(tag)
	g.inside.gives(latest, []byte("kind: A"))
	record := g.inside.gives(chart, appChart.Archive())

	tk.OK(t, os.Remove(g.inside.storedFile(record)))
	g.inside.forget()
	tk.Contains(t, g.wants(), chart.Address.String()+"  # lost: missing")
	g.meetWants()
	g.inside.gives(chart, appChart.Archive())
}

func (r *rig) storedFile(record artifact.Record) string {
	return tk.Must(filepath.Glob(r.dir("store", "content", "*", record.Content.Digest.Hex(), "*")))[0]
}

func (r *rig) stores(record artifact.Record) bool {
	return len(tk.Must(filepath.Glob(r.dir("store", "content", "*", record.Content.Digest.Hex(), "*")))) > 0
}

func TestAnImportOpensNoWayToAHost(t *testing.T) {
	g := newGap(t)
	chart, _, latest := g.publishOneOfEach()
	lock, pins := g.lockOf(chart, latest)
	g.bring(g.export(export.Request{Lock: lock}))
	g.inside.restart("offline", "false", "ca-file", g.web.CAFile)
	g.web.Reset()
	g.inside.serves(source.DownloadPath(pins[0].Name), appChart.Archive())
	g.inside.failsFor(latest, fault.ErrDenied)
	tk.OK(t, os.Remove(g.inside.storedFile(artifact.Record{Content: artifact.Blob{Digest: pins[0].Digest}})))
	g.inside.forget()
	g.inside.want(403, source.DownloadPath(pins[0].Name))
	tk.Equal(t, "requests", len(g.web.Requests()), 0)
	tk.Equal(t, "hosts", g.inside.allowedHosts(), "[]")
}

func TestSyncFetchesALocksDownloadsByTheirURLs(t *testing.T) {
	g := newGap(t)
	chart, tag, latest := g.publishOneOfEach()
	_, pins := g.lockOf(chart, tag, latest)
	g.web.Put(latestURL, []byte("kind: B"))
	report, err := g.outside.try("sync", wire.Job{Pins: pins})
	tk.Is(t, err, artifact.ErrCorrupt, latestURL, "--downloads --update")
	tk.Equal(t, "fetched", report.Totals["fetched"].Count, 2)
	g.web.SetDown(true)
	g.outside.want(200, source.DownloadPath(pins[0].Name))
	g.outside.want(200, source.DownloadPath(pins[1].Name))
}

func TestGCKeepsTheCurrentVersionOfWhatMovesAndWhatIsPinned(t *testing.T) {
	r, web := startWithCharts(t)
	var versions []artifact.Record
	for _, text := range []string{"kind: A", "kind: B", "kind: C"} {
		web.Put(latestURL, []byte(text))
		versions = append(versions, r.ask(requestFor(latestURL)).Record)
	}
	r.decide(wire.Event{Kind: wire.Pin, Subject: versions[0].Name.String()})
	r.job("gc")
	tk.Equal(t, "keeps what is in use", r.stores(versions[1]), true)
	r.job("gc", "keep-used", "0s")
	tk.Equal(t, "keeps what a lock may pin", r.stores(versions[1]), true)
	tk.Must(r.try("gc", wire.Job{Irreplaceable: true, Settings: map[string]string{"grace": "0s", "keep-used": "0s"}}))
	for i, want := range []bool{true, false, true} {
		tk.Equal(t, fmt.Sprint("keeps version ", i), r.stores(versions[i]), want)
	}
	tk.Equal(t, "notes", r.notes(), 1)
	r.job("verify")
	r.forget()
	web.SetDown(true)
	r.gives(requestFor(latestURL), []byte("kind: C"))
}

func TestRepairFetchesADownloadByItsURLAndNothingGoesToGitHub(t *testing.T) {
	var asked atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusNotFound)
	}))
	t.Cleanup(hub.Close)
	r, web := startWithCharts(t, "github-url", hub.URL, "github-token", "a-token")
	chart, tag, latest := gap{web: web}.publishOneOfEach()
	for _, request := range []download.Request{chart, tag, latest} {
		record := r.ask(request).Record
		flipByte(t, r.storedFile(record))
		src, name := record.Name.Source(), record.Name
		for _, path := range []string{
			"/v1/latest/" + src, "/v1/releases/" + src, "/v1/assets/" + src + "/v9",
			"/" + src + "/releases/download/v9/file", "/repos/" + src + "/releases/latest",
		} {
			r.do("GET", path, nil)
		}
		tk.Contains(t, string(r.want(200, "/browse?source="+src+"&tag="+name.Tag()).body), name.Asset())
	}
	r.forget()
	report, err := r.try("verify", wire.Job{Repair: true})
	tk.OK(t, err)
	tk.Equal(t, "repaired", report.Totals["repaired"].Count, 3)
	r.job("compact", "drop-originals", "true")
	r.gives(chart, appChart.Archive())
	for _, page := range []string{"/", "/browse", "/connect", "/v1/catalog-info.yaml", "/v1/records"} {
		r.want(200, page)
	}
	tk.Equal(t, "requests to GitHub", asked.Load(), 0)
}
