//go:build linux

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// BenchmarkCodec takes the usual component from each earlier release to the newest, and then to a sibling.
func BenchmarkCodec(b *testing.B) {
	c := load(b)
	dir := b.TempDir()
	var pairs [][2]artifact.Name
	for _, name := range c.names {
		if name.Asset() == c.usual.Asset() && name != c.usual {
			pairs = append(pairs, [2]artifact.Name{name, c.usual})
		}
	}
	if others := slices.DeleteFunc(c.release(c.usual.Tag()), func(n artifact.Name) bool {
		return n == c.usual
	}); len(others) > 0 {
		pairs = append(pairs, [2]artifact.Name{c.usual, others[0]})
	}
	for _, pair := range pairs {
		content := [2][]byte{c.content(pair[0]), c.content(pair[1])}
		from, to, out := tk.WriteFile(b, dir+"/from", content[0]), tk.WriteFile(b, dir+"/to", content[1]), dir+"/out"
		fmt.Printf("%s %s to %s %s: gzip %d", pair[0].Asset(), pair[0].Tag(), pair[1].Asset(), pair[1].Tag(),
			size(c.files[pair[1]]))
		for _, peer := range [][]string{{"bsdiff", from, to, out}, {"xdelta3", "-f", "-9", "-B", "268435456", "-s",
			from, to, out}, {"zstd", "-qf", "-19", "--patch-from", from, to, "-o", out}} {
			took, _, _ := run(b, nil, peer[0], peer[1:]...)
			fmt.Printf("; %s %d in %.1f s", peer[0], size(out), took.Seconds())
		}
		took, peak, _ := run(b, []string{encodeVariable + "=" + dir}, tk.Must(os.Executable()))
		data, want := tk.Must(os.ReadFile(out)), verify.Bytes(content[1])
		apply := median(9, func() time.Duration {
			began := time.Now()
			tk.OK(b, delta.Apply(io.Discard, content[0], data, want))
			return time.Since(began)
		})
		run(b, nil, "zstd", "-qf", "-9", to, "-o", out)
		unzstd := median(9, func() time.Duration { took, _, _ := run(b, nil, "zstd", "-qt", out); return took })
		fmt.Printf("; ours %d in %.2f s with %.1f times the target in memory; apply and hash %s, zstd -d %s\n",
			len(data), took.Seconds(), float64(peak)*1e6/float64(want.Size), apply, unzstd)
		measureVersion2(b, dir)
		fmt.Println()
	}
}

// BenchmarkLargeDelta takes the pair in LARGE_FROM and LARGE_TO, such as two versions of terraform-provider-aws.
func BenchmarkLargeDelta(b *testing.B) {
	dir := pairIn(b, "LARGE_FROM", "LARGE_TO")
	ours := measureVersion2(b, dir)
	run(b, nil, "gzip", "-6", "--keep", "--force", dir+"/to")
	gzip := size(dir + "/to.gz")
	took, _, _ := run(b, nil, "zstd", "-qf", "-3", "--patch-from", dir+"/from", dir+"/to", "-o", dir+"/peer")
	fmt.Printf("; gzip -6 %d, of which ours is %.4f; zstd -3 --patch-from %d in %.1f s\n",
		gzip, float64(ours)/float64(gzip), size(dir+"/peer"), took.Seconds())
}

// BenchmarkStaticDelta takes the pair in STATIC_FROM and STATIC_TO, such as two versions of the Pulumi CLI.
func BenchmarkStaticDelta(b *testing.B) {
	dir := pairIn(b, "STATIC_FROM", "STATIC_TO")
	ours := measureVersion2(b, dir)
	took, _, _ := run(b, nil, "bsdiff", dir+"/from", dir+"/to", dir+"/peer")
	fmt.Printf("; bsdiff %d in %.1f s, of which ours is %.3f\n",
		size(dir+"/peer"), took.Seconds(), float64(ours)/float64(size(dir+"/peer")))
}

// pairIn returns a folder with copies, called from and to, of the executables that two variables name.
func pairIn(b *testing.B, fromVariable, toVariable string) string {
	from, to := os.Getenv(fromVariable), os.Getenv(toVariable)
	if from == "" || to == "" {
		b.Skipf("set %s and %s to the full paths of two versions of an executable", fromVariable, toVariable)
	}
	dir := b.TempDir()
	run(b, nil, "cp", from, dir+"/from")
	run(b, nil, "cp", to, dir+"/to")
	return dir
}

// measureVersion2 starts a line with what the delta between a folder's pair costs, and returns its size.
func measureVersion2(b *testing.B, dir string) int64 {
	as := func(role string) (time.Duration, int64, string) {
		return run(b, []string{encodeVariable + "=" + dir, roleVariable + "=" + role}, tk.Must(os.Executable()))
	}
	took, peak, _ := as("write")
	fmt.Printf("version 2: %d in %.1f s, proof included, with %.2f times the target in memory",
		size(dir+"/out"), took.Seconds(), float64(peak)*1e6/float64(size(dir+"/to")))

	var report string
	apply := median(5, func() (took time.Duration) {
		took, _, report = as("rebuild")
		return took
	})
	run(b, nil, "zstd", "-qf", "-3", dir+"/to", "-o", dir+"/whole")
	unzstd := median(5, func() time.Duration {
		took, _, _ := run(b, nil, "zstd", "-qt", dir+"/whole")
		return took
	})
	fmt.Printf("; apply %s in %.0f MB beside mapped files, zstd -d %s", apply, number(`held=(\d+)`, report)/1e6, unzstd)
	return size(dir + "/out")
}

const (
	encodeVariable = "BENCH_ENCODE_IN"
	roleVariable   = "BENCH_VERSION_2"
)

// actAsVersion2 writes the delta between a folder's pair, or rebuilds from it. Neither hashes, so there are no digests.
func actAsVersion2(role, dir string) {
	h := delta.Header{Base: artifact.Blob{Size: size(dir + "/from")}, Target: artifact.Blob{Size: size(dir + "/to")}}
	base := tk.Must(os.Open(dir + "/from"))
	var err error
	if role == "write" {
		err = delta.Write(context.Background(), tk.Must(os.Create(dir+"/out")), h, base, tk.Must(os.Open(dir+"/to")))
	} else {
		err = delta.Rebuild(io.Discard, base, tk.Must(os.Open(dir+"/out")), h.Target.Size)
	}
	if err != nil {
		log.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Printf("held=%d\n", memory.Sys) // all that Go ever took from the system
}

// TestMain can act as an encoder, so that its time and memory are measured as the other tools' are.
func TestMain(m *testing.M) {
	dir := os.Getenv(encodeVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	role := os.Getenv(roleVariable)
	if role != "" {
		actAsVersion2(role, dir)
		return
	}
	h := delta.Header{Base: tk.Must(verify.File(dir + "/from")), Target: tk.Must(verify.File(dir + "/to"))}
	data := tk.Must(delta.EncodeFiles(context.Background(), h, tk.Must(os.Open(dir+"/from")),
		tk.Must(os.Open(dir+"/to"))))
	if err := os.WriteFile(dir+"/out", data, 0o644); err != nil {
		log.Fatal(err)
	}
}

// BenchmarkStoreAndBundles adds one release at a time, exports it and compacts.
func BenchmarkStoreAndBundles(b *testing.B) {
	c := load(b)
	dir := b.TempDir()
	run(b, nil, "planton-mirror", "keygen", "-o", dir+"/k")
	s, inside := c.mirror("--drop-originals", "--grace=0s"), c.mirror("--offline", "--trust-key", dir+"/k.pub")
	var stored int64
	var since []string
	for _, first := range slices.CompactFunc(slices.Clone(c.names), func(x, y artifact.Name) bool {
		return x.Tag() == y.Tag()
	}) {
		var published, now int64
		began := time.Now()
		for _, name := range c.release(first.Tag()) {
			_, length := get(s.url + source.DownloadPath(name))
			published += length
		}
		ingest := time.Since(began)
		s.idle()
		file := filepath.Join(dir, first.Tag())
		_, exporter, _ := s.admin(b,
			append([]string{"export", "--tag", first.Tag(), "--key", dir + "/k.key", "-o", file}, since...)...)
		_, importer, _ := inside.admin(b, "import", file)
		s.admin(b, "compact")
		tk.OK(b, filepath.WalkDir(s.dir+"/store", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				now += size(path)
			}
			return err
		}))
		_, outer := s.usage()
		_, inner := inside.usage()
		percent := func(n int64) float64 { return 100 * float64(n) / float64(published) }
		fmt.Printf("%s: published %d, ingested at %.0f MB/s; store %d (+%.2f%%); bundle %d (%.2f%%); peaks in MB: "+
			"export %d, its server %d, import %d, its server %d\n",
			first.Tag(), published, float64(published)/1e6/ingest.Seconds(), now, percent(now-stored), size(file),
			percent(size(file)), exporter, outer, importer, inner)
		stored, since = now, []string{"--since", file}
	}
}

func BenchmarkLargeBundle(b *testing.B) {
	c := load(b)
	dir, data := b.TempDir(), make([]byte, 500e6)
	run(b, nil, "planton-mirror", "keygen", "-o", dir+"/k")
	s, inside := c.mirror("--hosted", "acme/large"), c.mirror("--offline", "--trust-key", dir+"/k.pub")
	tk.Must(rand.Read(data))
	for n := range 10 {
		data[1000] = byte(n)
		file := tk.WriteFile(b, fmt.Sprintf("%s/%d.bin", dir, n), data)
		s.admin(b, "publish", "--source=acme/large", "--tag=large", file)
		os.Remove(file)
	}
	_, exporter, _ := s.admin(b, "export", "--tag=large", "--split=4GB", "--key", dir+"/k.key", "-o", dir+"/bundle")
	_, importer, _ := inside.admin(b, "import", dir+"/bundle")
	_, outer := s.usage()
	_, inner := inside.usage()
	fmt.Printf("a 5 GB bundle: peaks in MB: export %d, its server %d, import %d, its server %d\n", exporter, outer,
		importer, inner)
}
