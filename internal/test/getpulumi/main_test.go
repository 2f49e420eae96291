//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const version = "v3.277.0"

// setUp publishes an archive in the official layout, and returns an order whose build only writes a word.
func setUp(t *testing.T) (*testproject.Site, artifact.Name, order, *tk.Log) {
	site := testproject.New(t)
	t.Setenv("PLANTON_GITHUB_URL", site.Hub.URL)
	archive := site.PublishPulumiWith(version, map[string][]byte{
		"pulumi/pulumi": []byte("official"), "pulumi/pulumi-language-go": []byte("a host"),
	})
	file := filepath.Join(t.TempDir(), "tools", "pulumi")
	build := []string{"/bin/sh", "-c", "echo has built"}
	out := &tk.Log{}
	return site, archive, order{version: version, file: file, build: build, patience: time.Minute, out: out}, out
}

func TestTheOfficialCLIIsInstalledAndNothingIsBuilt(t *testing.T) {
	_, _, o, out := setUp(t)
	tk.OK(t, o.get(t.Context()))
	tk.Equal(t, "the program", testproject.Read(o.file), "official")
	tk.Equal(t, "its owner may run it", tk.Must(os.Stat(o.file)).Mode()&0o100, 0o100)
	tk.Equal(t, "the folder", testproject.FilesIn(filepath.Dir(o.file)), "pulumi")
	tk.Contains(t, out.String(), "Installed the official Pulumi v3.277.0")
	tk.Lacks(t, out.String(), "has built")
}

func TestAnOriginThatIsSilentLeadsToABuild(t *testing.T) {
	site, _, o, out := setUp(t)
	site.Hub.Intercept(func(_ http.ResponseWriter, r *http.Request, _ artifact.Name, _ []byte) bool {
		<-r.Context().Done()
		return true
	})
	o.patience = 50 * time.Millisecond
	tk.OK(t, o.get(t.Context()))
	tk.Contains(t, out.String(), "cannot be reached: no answer", "from source", "has built")
}

func TestAnArchiveThatIsMissingLeadsToABuildWhichMayFail(t *testing.T) {
	site, archive, o, _ := setUp(t)
	site.Hub.Delete(archive)
	o.build = []string{"/bin/sh", "-c", "exit 3"}
	tk.Contains(t, o.get(t.Context()).Error(), "build Pulumi v3.277.0: exit status 3")
}

func TestWrongBytesAreAnErrorAndNoReasonToBuild(t *testing.T) {
	site, archive, o, out := setUp(t)
	site.Hub.Put(archive, fakehub.TarGz(map[string][]byte{"pulumi/pulumi": []byte("other")}))
	tk.Is(t, o.get(t.Context()), artifact.ErrCorrupt)
	tk.Lacks(t, out.String(), "has built")
	tk.Equal(t, "the folder", testproject.FilesIn(filepath.Dir(o.file)), "")
}
