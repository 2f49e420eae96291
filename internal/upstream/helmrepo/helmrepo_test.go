package helmrepo_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

var (
	address = tk.Must(download.Parse("https://h.test/stable/index.yaml"))
	digits  = strings.Repeat("ab", 32)
)

var published = `apiVersion: v1
entries:
  web:
    - {version: 1.9.0, urls: [web-1.9.0.tgz, "https://second.test/web-1.9.0.tgz"], digest: ` + digits + `}
    - {version: v1.10.0, urls: [../old/web-v1.10.0.tgz], digest: not-a-digest}
    - {version: 2.0.0-rc.1, urls: ["oci://r.test/web:2.0.0-rc.1"], digest: ` + digits + `}
    - {version: 0.3, urls: ["/web-0.3.tgz?raw=true"]}
    - {version: 0.2.0, urls: ["http://h.test/web-0.2.0.tgz"]}
    - {version: 0.1.0}
    - null
`

func read(text string) (*helmrepo.Index, error) {
	return helmrepo.Read(strings.NewReader(text), address)
}

func TestAVersionIsChosenAsHelmChoosesIt(t *testing.T) {
	index := tk.Must(read(published))
	for wish, want := range map[helmrepo.Wish]string{
		{}:                  "https://h.test/old/web-v1.10.0.tgz",
		{Version: "1.10.0"}: "https://h.test/old/web-v1.10.0.tgz",
		{Version: "~1.9"}:   "https://h.test/stable/web-1.9.0.tgz",
		{Version: "0.3"}:    "https://h.test/web-0.3.tgz",
		{Devel: true}:       "oci://r.test/web:2.0.0-rc.1",
	} {
		tk.Equal(t, wish.Version, tk.Must(index.Choose("web", wish)).URL.String(), want)
	}
}

func TestWhatCannotBeChosenSaysWhy(t *testing.T) {
	index := tk.Must(read(published))
	_, err := index.Choose("wbe", helmrepo.Wish{})
	tk.Is(t, err, artifact.ErrAbsent, `no chart "wbe"`)
	_, err = index.Choose("web", helmrepo.Wish{Version: "3.0.0"})
	tk.Is(t, err, artifact.ErrAbsent, "no version is 3.0.0", "the newest is 2.0.0-rc.1")
	_, err = index.Choose("web", helmrepo.Wish{Version: "newest"})
	tk.Is(t, err, artifact.ErrAbsent, "neither a version nor a range")
	_, err = index.Choose("web", helmrepo.Wish{Version: "0.1.0"})
	tk.Is(t, err, artifact.ErrAbsent, "gives no URL")
	_, err = index.Choose("web", helmrepo.Wish{Version: "0.2.0"})
	tk.Is(t, err, fault.ErrInvalid, "must start with https://")
}

func TestAnArchiveIsHeldToItsDigest(t *testing.T) {
	index := tk.Must(read(published))
	entry, found := index.At(tk.Must(download.Parse("https://h.test/stable/web-1.9.0.tgz")))
	tk.Equal(t, "found", found, true)
	tk.OK(t, entry.Check(tk.Must(artifact.ParseDigest(digits))))
	tk.Is(t, entry.Check(tk.Must(artifact.ParseDigest(strings.Repeat("cd", 32)))), artifact.ErrCorrupt, digits)

	_, found = index.At(tk.Must(download.Parse("https://second.test/web-1.9.0.tgz")))
	tk.Equal(t, "a URL that Helm never uses is found", found, false)
}

func TestAWrittenIndexHasJustItsEntries(t *testing.T) {
	entry := tk.Must(tk.Must(read(published)).Choose("web", helmrepo.Wish{Version: "1.9.0"}))
	short := tk.Must(helmrepo.Read(bytes.NewReader(helmrepo.Write([]helmrepo.Entry{entry})), address))
	tk.Equal(t, "the newest", tk.Must(short.Choose("web", helmrepo.Wish{})), entry)
}

func TestWhatIsNoIndexIsCorrupt(t *testing.T) {
	for _, text := range []string{"", "<html>Sign in</html>", "{}", "apiVersion: v1\nentries: [1]"} {
		_, err := read(text)
		tk.Is(t, err, artifact.ErrCorrupt, "not the index of a chart repository")
	}
}

func TestAChartInARegistryIsWrittenWithoutItsTag(t *testing.T) {
	entry := tk.Must(tk.Must(read(published)).Choose("web", helmrepo.Wish{Devel: true}))
	written := string(helmrepo.Write([]helmrepo.Entry{entry}))
	tk.Contains(t, written, `"oci://r.test/web"`)
	tk.Equal(t, "read back", tk.Must(tk.Must(read(written)).Choose("web", helmrepo.Wish{Devel: true})), entry)
}
