//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// BenchmarkGrowth times what handles every name of a release, for releases of several sizes. NAMES lists those.
// Contents are tiny, so that the work for each name shows. The times are CPU, of the command and the server together.
func BenchmarkGrowth(b *testing.B) {
	sizes := []int{1000, 4000, 16000}
	if given := os.Getenv("NAMES"); given != "" {
		sizes = nil
		for text := range strings.SplitSeq(given, ",") {
			sizes = append(sizes, tk.Must(strconv.Atoi(text)))
		}
	}
	var runs []*growth
	for _, names := range sizes {
		g := &growth{corpus: &corpus{B: b, hub: fakehub.New()}, dir: b.TempDir(), took: map[string]time.Duration{}}
		b.Cleanup(g.corpus.hub.Close)
		g.measure(names)
		runs = append(runs, g)
	}
	first, last := runs[0], runs[len(runs)-1]
	columns := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", " | ")
	fmt.Printf("\n| Names in a release | %s | For each name, last to first |\n", columns)
	for _, step := range first.steps {
		fmt.Printf("| %s |", step)
		for _, g := range runs {
			fmt.Printf(" %.2f s |", g.took[step].Seconds())
		}
		ratio := last.took[step].Seconds() / first.took[step].Seconds()
		fmt.Printf(" %.2f |\n", ratio*float64(sizes[0])/float64(sizes[len(sizes)-1]))
	}
}

// growth is the run for one size.
type growth struct {
	corpus *corpus
	dir    string
	steps  []string
	took   map[string]time.Duration
}

func (g *growth) path(name string) string { return filepath.Join(g.dir, name) }

func (g *growth) note(step string, took time.Duration) {
	g.steps = append(g.steps, step)
	g.took[step] = took
}

func (g *growth) measure(names int) {
	b := g.corpus.B
	g.seed(names)
	outside := g.corpus.mirror("--data-dir", g.path("outside"))
	outside.awaitIndex()
	rebuild, _ := outside.usage()
	g.note("Index rebuild, of two releases", rebuild)

	g.command(outside, "planton-mirror", "keygen", "-o", g.path("site"))
	export := func(args ...string) time.Duration {
		return g.command(outside, "planton-mirror", append([]string{"export", "--key", g.path("site.key")}, args...)...)
	}
	g.note("ls", g.command(outside, "planton-mirror", "ls"))
	g.note("inventory", g.command(outside, "planton-mirror", "inventory"))
	g.note("export --originals", export("--tag", "v1.0.0", "--originals", "-o", g.path("first")))
	g.note("export --since", export("--tag", "v1.0.1", "--since", g.path("first"), "-o", g.path("second")))
	outside.stop(b)

	inside := g.corpus.mirror("--offline", "--trust-key", g.path("site.pub"))
	var imports, cached time.Duration
	for _, bundle := range []string{g.path("first"), g.path("second")} {
		imports += g.command(inside, "planton-mirror", "import", bundle)
	}
	g.note("import, of both", imports)
	inside.stop(b)
	for _, bundle := range []string{g.path("first"), g.path("second")} {
		cached += g.command(inside, "planton", "cache", "import", bundle, "--trust-key", g.path("site.pub"))
	}
	g.note("planton cache import, of both", cached)
}

// command returns the CPU time that a command has cost, with that of the server meanwhile.
func (g *growth) command(s server, program string, args ...string) time.Duration {
	b := g.corpus.B
	cmd := exec.Command(tk.Build(b, "cmd/"+program, ""), args...)
	cmd.Env = []string{"HOME=" + g.dir}
	if program != "planton" {
		cmd.Env = append(cmd.Env, "PLANTON_MIRROR="+s.url, "PLANTON_TOKEN=admin")
	}
	before, _ := s.usage()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%.2000s", cmd, err, out)
	}
	after, _ := s.usage()
	return after - before + cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// seed writes a store of two releases, with no index. A tenth of the components differ between them.
func (g *growth) seed(names int) {
	platforms := []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"}
	for i := range names {
		asset := fmt.Sprintf("pulumi-kind%d_%s.gz", i/len(platforms), platforms[i%len(platforms)])
		content := tk.Data(uint64(i), 2000+i%500)
		g.store("v1.0.0", asset, content)
		if i%10 == 0 {
			content[0]++
		}
		g.store("v1.0.1", asset, content)
	}
}

func (g *growth) store(tag, asset string, content []byte) {
	original := fakehub.Gzip(content)
	r := artifact.Record{
		Name:      tk.Name(source.Default + "/" + tag + "/" + asset),
		Content:   verify.Bytes(content),
		Original:  verify.Bytes(original),
		FirstSeen: time.Now().UTC(),
	}
	sum, own := r.Content.Digest.Hex(), r.Original.Digest.Hex()
	tk.WriteFile(g.corpus, g.path("outside/store/content/"+sum[:2]+"/"+sum+"/original."+own), original)
	writeRecord(g.corpus.B, g.path("outside"), r)
}
