//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// job is all that a fresh runner needs for one deploy, published and locked: a component, a plugin and the CLI.
type job struct {
	*corpus
	server server
	// names and programs are in that order.
	names    [3]artifact.Name
	programs [3]string
	lock     string
}

const jobCLI = "v3.277.0"

// newJob takes the plugin from $PLUGIN, and the CLI from PATH. Each is published alone in its archive, so
// that curl is not made to download language hosts which planton would leave out.
func newJob(b *testing.B) *job {
	c := load(b)
	j := &job{corpus: c, server: c.mirror()}
	component := tk.WriteFile(b, b.TempDir()+"/component", c.content(c.usual))
	j.programs = [3]string{component, cmp.Or(os.Getenv("PLUGIN"), tk.Build(b, "cmd/planton", "")), tk.Need(b, "pulumi")}

	plugin := pulumidist.Plugin{Kind: "resource", Name: "bench", Version: "1.0.0"}
	j.names[0] = c.usual
	j.names[1] = c.hub.PutPlugin(plugin, published(b, j.programs[1], "pulumi-resource-bench"))
	j.names[2] = c.putCLI(jobCLI, j.programs[2])

	// The component's own plugins are left out, for that one.
	home := b.TempDir()
	rules := "plugins:\n"
	for _, m := range tk.Must(gobin.ReadFile(component)).Modules {
		rules += fmt.Sprintf("  - {module: %q, exclude: true}\n", m.Path)
	}
	tk.WriteFile(b, home+"/planton.yaml", rules)
	kind, _, _ := componentname.ParseAsset(c.usual.Asset())
	manifest := tk.WriteFile(b, home+"/app.yaml", "{apiVersion: bench.project-planton.org/v1, kind: "+kind+"}")
	j.lock = home + "/planton.lock"
	j.server.planton(b, home, nil, "lock", "-f", manifest, "--lock-file", j.lock, "--module-version", c.usual.Tag(),
		"--pulumi-version", jobCLI, "--plugin", plugin.String())
	j.server.idle()
	return j
}

// published packs a program as its makers do.
func published(b *testing.B, program, path string) []byte {
	dir := b.TempDir()
	defer os.RemoveAll(dir)
	run(b, nil, "install", "-D", program, filepath.Join(dir, path))
	run(b, nil, "tar", "-C", dir, "-czf", dir+"/archive", path)
	return tk.Must(os.ReadFile(dir + "/archive"))
}

func (c *corpus) putCLI(version, program string) artifact.Name {
	name, checksums, err := pulumidist.CLINames(version, platform.Host())
	tk.OK(c, err)
	archive := published(c.B, program, "pulumi/pulumi")
	c.hub.Put(name, archive)
	c.hub.Put(checksums, []byte(verify.Bytes(archive).Digest.Hex()+"  "+name.Asset()+"\n"))
	return name
}

// planton runs with both of its homes in one folder.
func (s server) planton(b *testing.B, home string, env []string, args ...string) (time.Duration, int64, string) {
	env = append(s.homeEnv(home), env...)
	return run(b, env, "planton", args...)
}

func (s server) homeEnv(home string) []string {
	return []string{"PLANTON_MIRROR=" + s.url, "PLANTON_HOME=" + home, "PULUMI_HOME=" + home + "/.pulumi"}
}

// sentDuring returns the bytes of artifacts that a mirror sends while work runs.
func (s server) sentDuring(work func()) int64 {
	sent := func() int64 { return int64(number(`(?m)^planton_mirror_served_bytes_total (\S+)`, s.metrics())) }
	before := sent()
	work()
	s.idle() // the last answer is counted just after it is sent
	return sent() - before
}

// inEmptyFolder returns how long work takes to fill one. It is removed before the disk has been asked to keep it.
func inEmptyFolder(b *testing.B, work func(dir string) time.Duration) func() time.Duration {
	return func() time.Duration {
		dir := b.TempDir()
		defer os.RemoveAll(dir)
		return work(dir)
	}
}

// sideBySide takes turns, and describes the median of each and of their ratios.
func sideBySide(ours, peer func() time.Duration) string {
	const rounds = 9
	var ourTimes, peerTimes []time.Duration
	var ratios []float64
	for range rounds {
		a, b := ours(), peer()
		ourTimes = append(ourTimes, a)
		peerTimes = append(peerTimes, b)
		ratios = append(ratios, a.Seconds()/b.Seconds())
	}
	slices.Sort(ourTimes)
	slices.Sort(peerTimes)
	slices.Sort(ratios)
	return fmt.Sprintf("%d ms against %d ms: %.2f (%.2f to %.2f)", ourTimes[rounds/2].Milliseconds(),
		peerTimes[rounds/2].Milliseconds(), ratios[rounds/2], ratios[0], ratios[rounds-1])
}

// BenchmarkJob measures what a fresh runner downloads for one deploy, and what a warm one checks.
func BenchmarkJob(b *testing.B) {
	j := newJob(b)
	s := j.server
	warm := b.TempDir()
	var peak int64
	sent := s.sentDuring(func() { _, peak, _ = s.planton(b, warm, nil, "fetch", "--lock", j.lock) })
	var publishedSize, unpackedSize int64
	for i, name := range j.names {
		_, length := get(s.url + source.DownloadPath(name))
		publishedSize += length
		unpackedSize += size(j.programs[i])
	}
	_, _, used := run(b, nil, "du", "-sb", warm)
	fmt.Printf("bytes: %d of %d published: %.3f; %.0f on disk for %d of programs; peak memory %d MB\n",
		sent, publishedSize, float64(sent)/float64(publishedSize), number(`^(\d+)`, used), unpackedSize, peak)

	for _, godebug := range []string{"GODEBUG=", "GODEBUG=cpu.sha=off"} {
		planton := func(home string, args ...string) time.Duration {
			took, _, _ := s.planton(b, home, []string{godebug}, args...)
			return took
		}
		cold := func(home string) time.Duration { return planton(home, "fetch", "--lock", j.lock) }
		fmt.Println(godebug, "cold, beside three curl | tar xz:",
			sideBySide(inEmptyFolder(b, cold), inEmptyFolder(b, j.curlAll)))

		locked := func() time.Duration { return planton(warm, "fetch", "--locked", "--lock", j.lock) }
		fmt.Println(godebug, "warm, beside SHA-256 without extensions:", sideBySide(locked, j.hashAll))

		kind, _, _ := componentname.ParseAsset(j.usual.Asset())
		one := func(home string) time.Duration {
			return planton(home, "fetch", kind, "--module-version", j.usual.Tag())
		}
		fmt.Println(godebug, "one component, beside curl | gzip -d:",
			sideBySide(inEmptyFolder(b, one), inEmptyFolder(b, j.curlComponent)))
	}
	fmt.Println("only writing the three files, with cp side by side, beside three curl | tar xz:",
		sideBySide(inEmptyFolder(b, j.copyAll), inEmptyFolder(b, j.curlAll)))
}

const curlGunzip = `curl -fsS "$1" | gzip -d > "$0/component"`

func (j *job) curlComponent(dir string) time.Duration { return j.shell(curlGunzip, dir) }

func (j *job) curlAll(dir string) time.Duration {
	return j.shell(curlGunzip+` & a=$!; curl -fsS "$2" | tar xz -C "$0" & b=$!; `+
		`curl -fsS "$3" | tar xz -C "$0" && wait $a && wait $b`, dir)
}

// shell runs a script with a folder as $0, and then the job's URLs.
func (j *job) shell(script, dir string) time.Duration {
	args := []string{"-c", script, dir}
	for _, name := range j.names {
		args = append(args, j.server.url+source.DownloadPath(name))
	}
	took, _, _ := run(j.B, nil, "sh", args...)
	return took
}

func (j *job) copyAll(dir string) time.Duration {
	const script = `cp "$1" "$0/a" & a=$!; cp "$2" "$0/b" & b=$!; cp "$3" "$0/c" && wait $a && wait $b`
	took, _, _ := run(j.B, nil, "sh", append([]string{"-c", script, dir}, j.programs[:]...)...)
	return took
}

// hashAll keeps OpenSSL from the SHA extensions, and leaves it AVX2.
func (j *job) hashAll() time.Duration {
	env := []string{"OPENSSL_ia32cap=~0:~0x20000000"}
	took, _, _ := run(j.B, env, "openssl", append([]string{"dgst", "-sha256"}, j.programs[:]...)...)
	return took
}
