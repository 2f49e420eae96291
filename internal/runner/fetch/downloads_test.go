package fetch_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

const (
	repository = "https://charts.test/stable"
	latestURL  = "https://files.test/latest/release.yaml"
)

var appChart = fakecharts.Chart{Name: "app", Version: "1.0.0"}

type downloadSite struct {
	*testing.T
	site *testproject.Site
	web  *fakecharts.Internet
	// front is nil with no mirror.
	front *testmirror.Front
}

func newDownloadSite(t *testing.T, mirrored bool) downloadSite {
	d := downloadSite{T: t, site: testproject.New(t), web: fakecharts.New(t)}
	d.web.Use(t)
	d.site.Settings["ca-file"] = d.web.CAFile
	if mirrored {
		d.front = testmirror.StartBehindFront(t, d.site, "ca-file", d.web.CAFile,
			"allow-host", "charts.test,files.test,registry.test", "revalidate-after", "0s")
	}
	return d
}

func onBothRoutes(t *testing.T, test func(downloadSite)) {
	t.Run("direct", func(t *testing.T) { test(newDownloadSite(t, false)) })
	t.Run("mirror", func(t *testing.T) { test(newDownloadSite(t, true)) })
}

func (d downloadSite) fetcher() *fetch.Fetcher { return d.site.Project().Fetcher }

func (d downloadSite) get(address string) cache.File {
	d.Helper()
	file, err := d.fetcher().Download(d.Context(), download.Request{Address: tk.Must(download.Parse(address))})
	tk.OK(d, err)
	return file
}

func pinOfDownload(address string, file cache.File) lockfile.Pin {
	return lockfile.Pin{Name: file.Name, Digest: file.Content.Digest, URL: tk.Must(download.Parse(address))}
}

func TestADownloadThatIsCachedCostsNoBytes(t *testing.T) {
	onBothRoutes(t, func(d downloadSite) {
		r := d.web.PutChart(repository, appChart)
		file := tk.Must(d.fetcher().Download(d.Context(), r))
		tk.Equal(d, "the chart", testproject.Read(file.Path), string(appChart.Archive()))
		tk.Equal(d, "verified", file.Verified, true)
		d.get(r.Index.String())

		d.web.Reset()
		if d.front != nil {
			d.front.Downloads()
		}
		d.get(r.Index.String())
		d.get(r.Address.String())
		tk.Equal(d, "bytes from the origin", d.web.Sent(), 0)
		if d.front != nil {
			tk.Equal(d, "downloads from the mirror", d.front.Routes(), "")
		}
	})
}

func TestAChartThatItsIndexContradictsIsNotCached(t *testing.T) {
	onBothRoutes(t, func(d downloadSite) {
		r := d.web.PutChart(repository, appChart)
		d.web.Put(r.Address.String(), fakecharts.Chart{Name: "other", Version: "1.0.0"}.Archive())
		_, err := d.fetcher().Download(d.Context(), r)
		tk.Is(d, err, artifact.ErrCorrupt, "index lists")
		_, isHeld := d.fetcher().Cache.Lookup(r.Address.NameOf(artifact.Digest{}))
		tk.Equal(d, "cached", isHeld, false)
	})
}

func TestANewIndexReplacesTheOldAndOutlivesItsOrigin(t *testing.T) {
	onBothRoutes(t, func(d downloadSite) {
		index := d.web.PutChart(repository, appChart).Index.String()
		d.get(index)
		d.web.PutChart(repository, fakecharts.Chart{Name: "app", Version: "2.0.0"})
		tk.Contains(d, testproject.Read(d.get(index).Path), "2.0.0")
		tk.Equal(d, "files in the cache", len(d.fetcher().Cache.List()), 1)
		tk.Lacks(d, d.site.Notices.String(), "out of date")

		d.web.SetDown(true)
		tk.Contains(d, testproject.Read(d.get(index).Path), "2.0.0")
		tk.Contains(d, d.site.Notices.String(), "earlier copy of "+index, "503")

		d.web.SetDown(false)
		d.web.Handle(index, nil)
		_, err := d.fetcher().Download(d.Context(), download.Request{Address: tk.Must(download.Parse(index))})
		tk.Is(d, err, artifact.ErrAbsent)
	})
}

func TestAPinOutlivesTheMoveOfItsTag(t *testing.T) {
	onBothRoutes(t, func(d downloadSite) {
		tag := d.web.Push("oci://registry.test/charts", appChart).String()
		pin := pinOfDownload(tag, d.get(tag))
		moved := fakecharts.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{"values.yaml": "a: b"}}
		d.web.Push("oci://registry.test/charts", moved)
		d.site.NewMachine()
		file := tk.Must(d.fetcher().Pinned(d.Context(), pin))
		tk.Equal(d, "the pinned chart", string(tk.Must(ocichart.Open(file.Path)).Archive()), string(appChart.Archive()))
		tk.Equal(d, "today's", string(tk.Must(ocichart.Open(d.get(tag).Path)).Archive()), string(moved.Archive()))
	})
}

func TestAPinWhoseURLHasMovedOnSaysWhatToDo(t *testing.T) {
	onBothRoutes(t, func(d downloadSite) {
		for _, text := range []string{latestURL, "https://files.test/v1.0.0/release.yaml"} {
			address := tk.Must(download.Parse(text))
			old := verify.Bytes([]byte("kind: Old")).Digest
			d.web.Put(text, []byte("kind: New"))
			pin := lockfile.Pin{Name: address.NameOf(old), Digest: old, URL: address}
			_, err := d.fetcher().PinnedDownload(d.Context(), pin)
			tk.Is(d, err, artifact.ErrCorrupt, text, "planton lock --downloads --update")
		}
	})
}

func TestAMirrorKeepsWhatAURLOnceGave(t *testing.T) {
	d := newDownloadSite(t, true)
	d.web.Put(latestURL, []byte("kind: Old"))
	pin := pinOfDownload(latestURL, d.get(latestURL))
	d.web.Put(latestURL, []byte("kind: New"))
	d.get(latestURL)
	d.site.NewMachine()
	tk.Equal(t, "pinned", testproject.Read(tk.Must(d.fetcher().PinnedDownload(t.Context(), pin)).Path), "kind: Old")
	tk.Equal(t, "hosts", fmt.Sprint(d.fetcher().Sources.AllowedHosts()), "[charts.test files.test registry.test]")
}

func TestARecordOfAnotherAddressIsRefused(t *testing.T) {
	d := newDownloadSite(t, true)
	d.web.Put(latestURL, []byte("kind: A"))
	other := d.get(latestURL).Record
	d.front.Change(func(a *testmirror.Answer) { a.Replace(tk.Must(json.Marshal(wire.Download{Record: other}))) })
	_, err := d.fetcher().Download(t.Context(), download.Request{Address: d.web.PutChart(repository, appChart).Index})
	tk.Is(t, err, artifact.ErrCorrupt, "not a record of")
}
