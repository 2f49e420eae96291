//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// airGap is a mirror outside and an offline one inside. Their operators share a folder.
type airGap struct {
	*testing.T
	out, in  *user
	inside   *exec.Cmd
	names    []artifact.Name
	contents [][]byte
}

// newAirGap has the outside hold releases v1.0.0 and on of one component.
func newAirGap(t *testing.T, releases int) *airGap {
	t.Parallel()
	g := &airGap{T: t, out: newUser(t)}
	content := tk.Data(1, 120_000)
	for n := range releases {
		content = tk.Edited(content, uint64(n))
		g.names = append(g.names, g.out.small(fmt.Sprint("v1.0.", n), "a", content))
		g.contents = append(g.contents, content)
	}
	g.out.serve("--data-dir=outside")
	g.out.set("PLANTON_TOKEN=" + adminToken)
	g.out.ok("planton-mirror keygen -o site")
	g.out.ok(fmt.Sprint("planton-mirror sync --last ", releases))
	g.in = g.out.another()
	g.in.home = g.out.home
	g.serveInside()
	return g
}

func (g *airGap) serveInside() {
	g.inside = g.in.serve("--offline", "--trust-key=site.pub", "--data-dir=inside")
}

// restartInside leaves the inside with nothing but its store.
func (g *airGap) restartInside() {
	tk.OK(g, g.inside.Process.Signal(syscall.SIGTERM))
	tk.Eventually(g, "the inside has stopped", func() bool { return g.inside.Process.Signal(syscall.Signal(0)) != nil })
	tk.OK(g, os.RemoveAll(g.in.path("inside", "cache")))
	g.serveInside()
}

// carry exports a bundle and imports it.
func (g *airGap) carry(file, flags string) {
	g.Helper()
	g.out.ok("planton-mirror export --key site.key -o " + file + " " + flags)
	g.in.ok("planton-mirror import " + file)
}

// object returns the file inside that holds a release in an encoding.
func (g *airGap) object(release int, kind string) string {
	g.Helper()
	pattern := filepath.Join("inside/store/content/*", verify.Bytes(g.contents[release]).Digest.Hex(), kind+".*")
	tk.Eventually(g, pattern+" exists", func() bool { return len(g.in.glob(pattern)) > 0 })
	return g.in.glob(pattern)[0]
}

func (g *airGap) download(release int) (status int, body []byte) {
	resp := tk.Must(http.Get(g.in.mirror + source.DownloadPath(g.names[release])))
	defer resp.Body.Close()
	return resp.StatusCode, tk.Must(io.ReadAll(resp.Body))
}

// isWhole checks that the store alone gives these releases, and that nothing more is asked for.
func (g *airGap) isWhole(releases ...int) {
	g.Helper()
	g.restartInside()
	g.in.ok("planton-mirror verify")
	tk.Equal(g, "the wants that are left", g.in.ok("planton-mirror wants"), "")
	for _, n := range releases {
		g.in.fetch(fmt.Sprint("a --module-version v1.0.", n, " --home ", g.TempDir()), g.contents[n])
	}
}

// waysToAsk are the commands that write the one file inside, and the flags that read it outside.
var waysToAsk = map[string]struct{ inside, outside string }{
	"wants":                     {"wants -o asked", "--wants asked"},
	"wants, since the last one": {"wants -o asked", "--wants asked --since first"},
	"inventory":                 {"inventory -o asked", "--since asked"},
}

func TestOneFileOutAndOneBundleInMendTheInside(t *testing.T) {
	t.Parallel()
	harms := map[string]func(*airGap){
		"a flipped bit": func(g *airGap) {
			flipByte(g, g.object(0, "zstd"), 500)
			g.restartInside()
			g.in.exits(65, "planton-mirror verify --repair", g.names[0].String(), "export --wants")
		},
		"a flipped bit that only a download met": func(g *airGap) {
			flipByte(g, g.object(0, "zstd"), 500)
			g.restartInside()
			_, body := g.download(0)
			tk.Contains(g, string(body), g.names[0].String(), "damaged", "export --wants")
		},
		"a deleted file": func(g *airGap) { tk.OK(g, os.Remove(g.object(0, "zstd"))) },
		"a collected name": func(g *airGap) {
			g.in.ok("planton-mirror gc --keep-last 1 --keep-used 0s --grace 0s --irreplaceable", "removed")
			g.restartInside()
			tk.Equal(g, "the wants before anyone asks", g.in.ok("planton-mirror wants"), "")
			status, _ := g.download(0)
			tk.Equal(g, "the status", status, http.StatusServiceUnavailable)
		},
	}
	for harm, do := range harms {
		for way, ask := range waysToAsk {
			t.Run(harm+"/"+way, func(t *testing.T) {
				g := newAirGap(t, 2)
				g.carry("first", "--tag v1.0.0,v1.0.1")
				do(g)
				g.restartInside()
				g.in.ok("planton-mirror " + ask.inside)
				g.carry("repair", ask.outside)
				g.isWhole(0, 1)
			})
		}
	}
}

func TestADamagedOriginalComesBackAsPublished(t *testing.T) {
	t.Parallel()
	for way, ask := range waysToAsk {
		t.Run(way, func(t *testing.T) {
			g := newAirGap(t, 1)
			g.carry("first", "--tag v1.0.0 --originals")
			g.in.ok("planton-mirror sync --tag v1.0.0 --prepare")
			g.object(0, "zstd")
			flipByte(t, g.object(0, "original"), 500)
			g.in.exits(65, "planton-mirror verify --repair")
			g.in.ok("planton-mirror " + ask.inside)
			g.carry("repair", ask.outside)
			g.isWhole(0)
			_, body := g.download(0)
			tk.Equal(t, "the download", verify.Bytes(body), verify.Bytes(fakehub.Gzip(g.contents[0])))
		})
	}
}

func TestADamagedBaseNamesAllThatDependOnIt(t *testing.T) {
	t.Parallel()
	for way, ask := range waysToAsk {
		t.Run(way, func(t *testing.T) {
			g := newAirGap(t, 4)
			g.carry("first", "--tag v1.0.0,v1.0.1,v1.0.2")
			g.in.ok("planton-mirror compact --grace 0s --compact-min-age 0s", "removed")
			flipByte(t, g.object(0, "zstd"), 500)
			g.restartInside()

			g.out.ok("planton-mirror export --tag v1.0.3 --since first --key site.key -o next")
			g.in.exits(65, "planton-mirror import next", g.names[2].String(), "export --wants")
			affected := []string{g.names[0].String(), g.names[1].String(), g.names[2].String()}
			g.in.ok("planton-mirror wants", affected...)
			g.in.exits(65, "planton-mirror verify", affected...)
			g.in.exits(65, "planton-mirror verify --repair", affected...)

			g.in.ok("planton-mirror " + ask.inside)
			g.carry("repair", ask.outside)
			g.in.ok("planton-mirror import next")
			g.isWhole(0, 1, 2, 3)
		})
	}
}

func TestAnImportRemovesTheDamagedDeltaThatItReplaces(t *testing.T) {
	g := newAirGap(t, 2)
	g.carry("first", "--tag v1.0.0,v1.0.1")
	g.in.ok("planton-mirror compact --grace 0s --compact-min-age 0s")
	flipByte(t, g.object(1, "delta"), 100)
	g.restartInside()
	g.in.ok("planton-mirror import first")
	g.isWhole(0, 1)
}

func TestAWantThatWasMetDoesNotReturnAfterCollection(t *testing.T) {
	g := newAirGap(t, 2)
	g.download(0)
	g.carry("first", "--tag v1.0.0,v1.0.1")
	g.in.ok("planton-mirror gc --keep-last 1 --keep-used 0s --grace 0s --irreplaceable", "removed")
	g.isWhole(1)
}

func TestAWantThatTheOutsideHasLostIsNoBaseForTheRest(t *testing.T) {
	g := newAirGap(t, 2)
	g.out.hub.Delete(g.names[0])
	g.out.ok("planton-mirror gc --keep-last 1 --keep-used 0s --grace 0s", "removed")
	for _, cached := range g.out.glob("outside/cache/" + verify.Bytes(g.contents[0]).Digest.Hex() + "*") {
		tk.OK(t, os.Remove(cached))
	}
	g.out.write("asked", g.names[0].String()+"\n"+g.names[1].String())
	g.out.exits(66, "planton-mirror export --wants asked --key site.key -o rest", g.names[0].String())
	g.in.ok("planton-mirror import rest")
	g.isWhole(1)
}

func TestACacheImportNamesItsDamagedBase(t *testing.T) {
	g := newAirGap(t, 2)
	g.out.ok("planton-mirror export --tag v1.0.0 --key site.key -o first")
	g.out.ok("planton-mirror export --tag v1.0.1 --since first --key site.key -o next")
	g.in.set("PLANTON_MIRROR=", "PLANTON_TRUST_KEY="+g.out.path("site.pub"))
	g.in.ok("planton cache import first")
	path, _ := g.in.fetch("a --module-version v1.0.0", g.contents[0])
	flipByte(t, path, 500)
	g.in.exits(66, "planton cache import next", g.names[0].String(), "damaged", "import the bundle")
	g.in.ok("planton cache import first")
	g.in.ok("planton cache import next")
}
