package lockfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

func downloadEntry(url, content string) lockfile.Entry {
	address := tk.Must(download.Parse(url))
	digest := verify.Bytes([]byte(content)).Digest
	name := address.NameOf(digest)
	return lockfile.Entry{
		Name: "web", Source: name.Source(), Tag: name.Tag(), URL: address, For: []string{"Kind/dev/web"},
		Files: []lockfile.File{{Platform: lockfile.AnyPlatform, Asset: name.Asset(), Digest: digest}},
	}
}

func writeDownloads(t *testing.T, entries ...lockfile.Entry) string {
	path := filepath.Join(t.TempDir(), lockfile.FileName)
	tk.OK(t, (&lockfile.Lock{PinsDownloads: true, Downloads: entries}).Write(path))
	return path
}

func TestDownloadsComeBackWithTheirURLs(t *testing.T) {
	chart := downloadEntry("https://h.test/web-1.0.0.tgz", "one")
	chart.Index = tk.Must(download.IndexOf("https://h.test"))
	chart.Version = "1.0.0"
	lock := tk.Must(lockfile.Read(writeDownloads(t, chart, downloadEntry("https://h.test/web-2.0.0.tgz", "two"))))

	tk.Equal(t, "pins downloads", lock.PinsDownloads, true)
	pins := lock.Pins([]string{"linux/arm64"})
	tk.Equal(t, "pins", len(pins), 2)
	tk.Equal(t, "URL", pins[0].URL, chart.URL)
	tk.Equal(t, "index", pins[0].Index, chart.Index)
}

func TestAnEditedDownloadIsRefused(t *testing.T) {
	latest := downloadEntry("https://h.test/latest/a.yaml", "one")
	written := string(tk.Must(os.ReadFile(writeDownloads(t, latest))))
	other := verify.Bytes([]byte("two")).Digest.String()
	for _, edit := range [][3]string{
		{"latest/a.yaml", "latest/b.yaml", "is not the asset"},
		{latest.Files[0].Digest.String(), other, "is not the asset"},
		{"url: https:", "url: http:", "must start with https://"},
		{"    url: https://h.test/latest/a.yaml\n", "", "is not the asset"},
		{"    url:", "    index: https://h.test/index.yaml\n    url:", "needs a version"},
	} {
		edited := tk.WriteFile(t, filepath.Join(t.TempDir(), "lock"), strings.Replace(written, edit[0], edit[1], 1))
		_, err := lockfile.Read(edited)
		tk.Is(t, err, fault.ErrInvalid, edit[2])
	}
	chart := downloadEntry("https://h.test/web-1.0.0.tgz", "one")
	chart.Version = "1.1.0"
	_, err := lockfile.Read(writeDownloads(t, chart))
	tk.Is(t, err, fault.ErrInvalid, "is not the version 1.1.0 of web")
	_, err = lockfile.Read(writeDownloads(t, latest, downloadEntry("https://h.test/latest/a.yaml", "two")))
	tk.Is(t, err, fault.ErrInvalid, "two digests")
}

func TestTheFirstFormatHasNoDownloads(t *testing.T) {
	lock := lockfile.Lock{Format: lockfile.FirstFormat, PinsDownloads: true}
	tk.Is(t, lock.Write(filepath.Join(t.TempDir(), "lock")), fault.ErrInvalid, "cannot pin downloads")
}

func TestALockOfHelmWithoutDownloadsMayLackThem(t *testing.T) {
	for name, want := range map[string]bool{
		"resource-kubernetes-v4.18.4": true, "h.test/hashicorp/helm": true, "h.test/hashicorp/aws": false,
	} {
		lock := lockfile.Lock{Providers: []lockfile.Entry{{Name: name}}}
		tk.Equal(t, name, lock.MayLackDownloads(), want)
		lock.PinsDownloads = true
		tk.Equal(t, "once it pins them", lock.MayLackDownloads(), false)
	}
}
