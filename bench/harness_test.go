//go:build linux

// Package bench measures the two programs beside other tools, in one run. Each
// benchmark runs once and prints its own table.
package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// corpus is releases laid out as TAG/ASSET.gz, offered by a stand-in for GitHub.
type corpus struct {
	*testing.B
	// mirrorEnv is for the mirrors that it starts.
	mirrorEnv []string
	hub       *fakehub.Hub
	files     map[artifact.Name]string
	names     []artifact.Name // oldest release first
	// usual is a component of the newest release, of the usual size.
	usual artifact.Name
}

func load(b *testing.B) *corpus {
	c := &corpus{B: b, hub: fakehub.New(), files: map[artifact.Name]string{}}
	b.Cleanup(c.hub.Close)
	dir := os.Getenv("CORPUS")
	if dir == "" {
		dir = examples(b)
	}
	for _, file := range tk.Must(filepath.Glob(filepath.Join(dir, "*", "*.gz"))) {
		name := tk.Name(source.Default + "/" + filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file))
		c.files[name], c.names = file, append(c.names, name)
		c.hub.Put(name, tk.Must(os.ReadFile(file)))
	}
	if len(c.names) == 0 {
		b.Fatalf("%s holds no TAG/ASSET.gz", dir)
	}
	slices.SortStableFunc(c.names, func(x, y artifact.Name) int { return tagorder.Compare(x.Tag(), y.Tag()) })
	newest := c.release(c.names[len(c.names)-1].Tag())
	c.usual = newest[max(0, slices.IndexFunc(newest, func(n artifact.Name) bool {
		return strings.Contains(n.Asset(), "namespace")
	}))]
	return c
}

// examples makes a corpus of the example programs. Each is filled up to 60 MB
// with other Go code, to weigh what a real component does.
func examples(b *testing.B) string {
	dir := b.TempDir()
	filler := tk.Must(os.ReadFile(tk.Build(b, "cmd/planton-mirror", "")))
	for _, tag := range []string{"v1.0.0", "v1.0.1"} {
		for name, pkg := range map[string]string{"localsite": "examples/localsite", "other": "cmd/planton"} {
			content := slices.Concat(tk.Must(os.ReadFile(tk.Build(b, pkg, tag))), filler, filler)[:60e6]
			tk.WriteFile(b, filepath.Join(dir, tag, "pulumi-"+name+"_linux_"+runtime.GOARCH+".gz"),
				fakehub.Gzip(content))
		}
	}
	return dir
}

func (c *corpus) release(tag string) []artifact.Name {
	return slices.DeleteFunc(slices.Clone(c.names), func(n artifact.Name) bool { return n.Tag() != tag })
}

func (c *corpus) content(name artifact.Name) []byte {
	return tk.Must(io.ReadAll(tk.Must(gzip.NewReader(bytes.NewReader(tk.Must(os.ReadFile(c.files[name])))))))
}

func size(path string) int64 { return tk.Must(os.Stat(path)).Size() }

// server is a process under test.
type server struct {
	url, dir string
	cmd      *exec.Cmd
}

func (c *corpus) mirror(flags ...string) server {
	s, address := server{dir: c.TempDir()}, tk.FreeAddress()
	s.url = "http://" + address
	args := []string{"serve", "--listen", address, "--data-dir", s.dir, "--github-url", c.hub.URL}
	if !slices.Contains(flags, "--downloads-url") {
		args = append(args, "--downloads-url", c.hub.URL)
	}
	s.cmd = exec.Command(tk.Build(c, "cmd/planton-mirror", ""), append(args, flags...)...)
	s.cmd.Env = slices.Concat(tests3.Env, []string{"PLANTON_MIRROR_ADMIN_TOKEN=admin"}, c.mirrorEnv)
	tk.Start(c, s.cmd, address)
	return s
}

func (s server) stop(b *testing.B) { s.end(b, os.Interrupt) }

func (s server) end(b *testing.B, signal os.Signal) {
	tk.OK(b, s.cmd.Process.Signal(signal))
	tk.Eventually(b, "the server has stopped", func() bool { return s.cmd.Process.Signal(syscall.Signal(0)) != nil })
}

// public returns a folder that servers which drop root can use.
func (c *corpus) public() string {
	dir := tk.Must(os.MkdirTemp("", "bench"))
	c.Cleanup(func() { os.RemoveAll(dir) })
	tk.OK(c, os.Chmod(dir, 0o777))
	return dir
}

// origin follows the stand-in's redirects, which a plain cache would pass on.
func (c *corpus) origin() string {
	direct := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/small" {
			_, _ = w.Write(make([]byte, 400))
			return
		}
		resp := tk.Must(http.Get(c.hub.URL + r.URL.Path))
		defer resp.Body.Close()
		w.Header().Set("Content-Length", resp.Header.Get("Content-Length"))
		_, _ = io.Copy(w, resp.Body)
	}))
	c.Cleanup(direct.Close)
	return direct.URL
}

func (c *corpus) nginx() server {
	dir, address := c.public(), tk.FreeAddress()
	conf := tk.WriteFile(c, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(`
daemon off; worker_processes auto; pid %[1]s/pid; events { worker_connections 8192; }
http { access_log /dev/null; sendfile on; tcp_nopush on; keepalive_requests 1000000;
  proxy_temp_path %[1]s/tmp; proxy_cache_path %[1]s/cache keys_zone=c:1m;
  server { listen %s; location / { proxy_pass %s; proxy_cache c; proxy_cache_valid 200 1d;
    proxy_cache_lock on; proxy_cache_lock_timeout 1m; proxy_cache_lock_age 1m; } } }`,
		dir, address, c.origin()))
	s := server{url: "http://" + address, cmd: exec.Command(tk.Need(c, "nginx"), "-c", conf, "-e", "/dev/null")}
	tk.Start(c, s.cmd, address)
	return s
}

func (c *corpus) varnish() server {
	address := tk.FreeAddress()
	s := server{url: "http://" + address,
		cmd: exec.Command(tk.Need(c, "varnishd"), "-F", "-j", "none", "-n", c.public(), "-T", "none", "-a", address,
			"-b", strings.TrimPrefix(c.origin(), "http://"), "-s", "malloc,512m", "-t", "86400")}
	tk.Start(c, s.cmd, address)
	return s
}

// usage adds up the CPU time and the peak resident memory of a server and its children.
func (s server) usage() (cpu time.Duration, peakMB int64) {
	pid := strconv.Itoa(s.cmd.Process.Pid)
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	for _, pid := range append(strings.Fields(string(children)), pid) {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		if _, rest, ok := strings.Cut(string(stat), ") "); ok {
			fields := strings.Fields(rest)
			cpu += time.Duration(tk.Must(strconv.Atoi(fields[11]))+
				tk.Must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
			peakMB += int64(number(`VmHWM:\s*(\d+)`, string(status))) * 1024 / 1e6
		}
	}
	return cpu, peakMB
}

func number(pattern, text string) float64 {
	if m := regexp.MustCompile(pattern).FindStringSubmatch(text); m != nil {
		return tk.Must(strconv.ParseFloat(m[1], 64))
	}
	return 0
}

// get downloads a URL, and returns the time to its first byte.
func get(url string) (first time.Duration, size int64) {
	began := time.Now()
	resp := tk.Must(http.Get(url))
	defer resp.Body.Close()
	if tk.Must(io.CopyN(io.Discard, resp.Body, 1)); resp.StatusCode != http.StatusOK {
		panic(url + ": " + resp.Status)
	}
	first = time.Since(began)
	return first, 1 + tk.Must(io.Copy(io.Discard, resp.Body))
}

// use has a mirror fetch a name for a client, and so make it ready.
func (s server) use(name artifact.Name) { get(s.url + "/v1/resolve/" + remote.NamePath(name)) }

// idle waits for a mirror's background encoding.
func (s server) idle() {
	for !strings.Contains(s.metrics(), "planton_mirror_jobs_pending 0\n") {
		time.Sleep(50 * time.Millisecond)
	}
}

func (s server) metrics() string {
	resp := tk.Must(http.Get(s.url + "/metrics"))
	defer resp.Body.Close()
	return string(tk.Must(io.ReadAll(resp.Body)))
}

// run returns a command's wall time, peak resident memory and output.
func run(b *testing.B, env []string, program string, args ...string) (took time.Duration, peakMB int64, out string) {
	if strings.HasPrefix(program, "planton") {
		program = tk.Build(b, "cmd/"+program, "")
	}
	// A child of this large process would inherit its peak, so GNU time stands between.
	cmd := exec.Command(tk.Need(b, "time"), append([]string{"-f", "peak=%M", tk.Need(b, program)}, args...)...)
	cmd.Env = append(tk.AwayFromHome(b), env...)
	began := time.Now()
	text, err := cmd.CombinedOutput()
	took = time.Since(began)
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, text)
	}
	return took, int64(number(`peak=(\d+)`, string(text))) * 1024 / 1e6, string(text)
}

func (s server) admin(b *testing.B, args ...string) (time.Duration, int64, string) {
	return run(b, []string{"PLANTON_MIRROR=" + s.url, "PLANTON_TOKEN=admin"}, "planton-mirror", args...)
}

func median(n int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	return times[n/2].Round(100 * time.Microsecond)
}

// wrkResult is what wrk measured.
type wrkResult struct {
	perSecond, gigabytes float64
	p99                  string
	cpu                  time.Duration
}

func (s server) wrk(b *testing.B, route string, connections int) wrkResult {
	_, length := get(s.url + route)
	before, _ := s.usage()
	_, _, out := run(b, nil, "wrk", "-t1", "-c"+strconv.Itoa(connections), "-d2s", "--timeout=30s", "--latency",
		s.url+route)
	if strings.Contains(out, "Non-2xx") {
		b.Fatal(out)
	}
	after, _ := s.usage()
	return wrkResult{number(`Requests/sec:\s*([\d.]+)`, out), number(`(\d+) requests in`, out) * float64(length) / 1e9,
		regexp.MustCompile(`99%\s*(\S+)`).FindStringSubmatch(out)[1], after - before}
}
