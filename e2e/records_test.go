//go:build unix

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// loseRecord damages a release's record inside, with no copy left in the index or the journal.
func (g *airGap) loseRecord(release int) (file string) {
	file = g.in.glob(filepath.Join("inside/store/records", g.names[release].String(), "*"))[0]
	tk.WriteFile(g, file, "junk")
	tk.OK(g, os.RemoveAll(g.in.path("inside", "store", "journal")))
	tk.OK(g, os.Remove(g.in.path("inside", "index.db")))
	g.restartInside()
	return file
}

func TestABundleMendsADamagedRecord(t *testing.T) {
	t.Parallel()
	for way, ask := range waysToAsk {
		t.Run(way, func(t *testing.T) {
			g := newAirGap(t, 2)
			g.carry("first", "--tag v1.0.0,v1.0.1")
			g.loseRecord(0)
			g.in.exits(65, "planton-mirror verify --repair", g.names[0].String(), "export --wants")
			g.in.ok("planton-mirror " + ask.inside)
			g.carry("repair", ask.outside)
			g.isWhole(0, 1)
		})
	}
}

func TestOtherBytesDoNotTakeOverADamagedRecord(t *testing.T) {
	g := newAirGap(t, 2)
	g.carry("first", "--tag v1.0.0")
	file := g.loseRecord(0)

	g.out.small("v1.0.0", "a", tk.Data(2, 1000))
	g.out.serve("--data-dir=elsewhere")
	g.out.ok("planton-mirror sync --last 2")
	g.out.ok("planton-mirror export --key site.key -o other --tag v1.0.0,v1.0.1")
	g.in.exits(65, "planton-mirror import other", "other bytes")
	tk.Equal(t, "the record", string(tk.Must(os.ReadFile(file))), "junk")
	status, _ := g.download(0)
	tk.Equal(t, "the damaged name", status, http.StatusBadGateway)
	status, _ = g.download(1)
	tk.Equal(t, "the bundle's other name", status, http.StatusOK)

	g.in.ok("planton-mirror import first", "repaired")
	g.isWhole(0, 1)
}
