package deltabase

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func sized(size int64, format string, args ...any) artifact.Record {
	return artifact.Record{Name: tk.Name(fmt.Sprintf(format, args...)), Content: artifact.Blob{Size: size}}
}

func TestAPoolRanksAsAListDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var pool Pool
	var held []artifact.Record
	seen := map[artifact.Name]bool{}
	for range 400 {
		version := pick("1.9.0", "1.10.0", "1.10.0-rc.1", "2.0.0")
		component := fmt.Sprintf("pulumi-kind%d_linux_%s.gz", random.IntN(60), pick("amd64", "amd64", "arm64"))
		asset := pick(component, component, component, "notes.txt", "tool-"+version+".tar.gz")
		r := sized(1+random.Int64N(1<<40), "%s/v%s/%s", pick("acme/a", "acme/a", "acme/ab", "acme/ac"), version, asset)

		got, want := pool.Rank(r.Name, r.Content.Size), Rank(r.Name, r.Content.Size, held)
		tk.Equal(t, "the bases of "+r.Name.String(), fmt.Sprint(got), fmt.Sprint(want))
		got, want = pool.OtherVersions(r.Name), OtherVersions(r.Name, held)
		tk.Equal(t, "the versions of "+r.Name.String(), fmt.Sprint(got), fmt.Sprint(want))
		if !seen[r.Name] {
			seen[r.Name] = true
			pool.Add(r)
			held = append(held, r)
		}
	}
}

func TestAPoolLooksAtFewSiblingsHoweverManyItHolds(t *testing.T) {
	var pool Pool
	for i := range int64(2000) {
		pool.Add(sized(i, "acme/a/v1.0.%d/pulumi-kind%d_linux_amd64.gz", i%20, i))
	}
	wanted := tk.Name("acme/a/v2.0.0/pulumi-new_linux_amd64.gz")
	tk.Equal(t, "candidates", len(pool.siblings(wanted, 1000)), 2*(Max+1))
}
