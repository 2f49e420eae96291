//go:build unix

package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// cutOff puts the user's commands in a network namespace that has only loopback, where the test may make one.
func (u *user) cutOff() {
	holder := exec.Command("unshare", "--net", "sh", "-c", "ip link set lo up && echo ready && exec cat")
	stdin, stdout := tk.Must(holder.StdinPipe()), tk.Must(holder.StdoutPipe())
	if holder.Start() == nil {
		u.Cleanup(func() {
			stdin.Close()
			_ = holder.Wait()
		})
		if line, _ := bufio.NewReader(stdout).ReadString('\n'); line == "ready\n" {
			u.prefix = []string{tk.Need(u, "nsenter"), "--net", "--target", strconv.Itoa(holder.Process.Pid)}
			return
		}
	}
	u.Log("no network namespace may be made here, so the inside shares this machine's network")
}

func TestAcrossAnAirGap(t *testing.T) {
	t.Parallel()
	out := newUser(t)
	out.release("v1.0.0")
	out.releasePulumi()
	out.serve(out.examplePlugins())
	out.set("PLANTON_TOKEN=" + adminToken)
	out.ok("planton-mirror keygen -o site")
	out.ok("planton lock -f site.yaml --module-version v1.0.0")
	out.ok("planton-mirror export --lock planton.lock --key site.key -o week1 --split 30MB --self")

	in := out.another()
	in.cutOff()
	address := tk.FreeAddress()
	in.set("PLANTON_MIRROR=http://"+address, "PLANTON_MIRROR_GITHUB_URL=")
	server := in.command("planton-mirror serve --offline --listen " + address + " --trust-key " + out.path("site.pub"))
	tk.OK(t, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	tk.Eventually(t, "the inside mirror is up", func() bool { return in.command("planton-mirror ls").Run() == nil })
	carry := func() {
		in.write("planton.lock", out.read("planton.lock"))
		in.write("site.yaml", out.read("site.yaml"))
	}
	carry()
	in.ok("planton-mirror import "+out.path("week1"), "added")
	in.ok("planton apply --locked -f site.yaml", "3 created")

	next := out.release("v1.0.1")
	out.ok("planton lock -f site.yaml --module-version v1.0.1")
	carry()
	in.exits(69, "planton apply -f site.yaml --source-fallback", "offline")
	in.ok("planton-mirror wants -o " + out.path("wants.txt"))
	out.ok("planton-mirror export --wants wants.txt --dry-run", next.String())
	out.ok("planton-mirror export --lock planton.lock --since week1.001 --key site.key -o week2", "delta")
	tk.Equal(t, "the increment is tiny", len(out.read("week2")) < 100_000, true)
	in.ok("planton-mirror import " + out.path("week2"))
	in.ok("planton apply --locked -f site.yaml", "1 updated")
	tk.Contains(t, out.read("site/site.json"), "v1.0.1")

	alone := in.another()
	alone.set("PLANTON_MIRROR=", "PLANTON_TRUST_KEY="+out.path("site.pub"))
	alone.exits(66, "planton cache import "+out.path("week2"), "import the bundle")
	alone.ok("planton cache import " + out.path("week1.002"))
	alone.ok("planton cache import " + out.path("week2"))
	alone.ok("planton plan --locked -f "+in.path("site.yaml"), "3 to create")
}

func TestEachFaultInABundleHasItsOwnError(t *testing.T) {
	t.Parallel()
	out, content := newUser(t), tk.Data(1, 60_000)
	first, second := out.small("v1.0.0", "a", content), out.small("v1.0.1", "a", tk.Edited(content, 1))
	out.serve()
	out.set("PLANTON_TOKEN=" + adminToken)
	out.ok("planton-mirror keygen -o site")
	out.ok("planton-mirror keygen -o stranger")
	out.exits(66, "planton-mirror export --tag v1.0.0 --key site.key -o none", "holds nothing")
	out.ok("planton-mirror sync --last 2")
	out.exits(66, "planton-mirror export --tag v1.0.0 --component b --key site.key -o none", "incomplete", "pulumi-b_")
	id := regexp.MustCompile(`bundle (\w+)`).FindStringSubmatch(out.ok("planton-mirror export --tag v1.0.0 --key " +
		"site.key -o one"))[1]
	out.ok("planton-mirror export --tag v1.0.1 --since one --key site.key -o two")
	out.ok("planton-mirror block --reason bites " + first.String())
	for _, flags := range []string{"--since two --key site.key -o block", "--key stranger.key -o strange",
		"--key site.key -o p --split 8KiB", "--key site.key -o q --split 8KiB --originals"} {
		out.ok("planton-mirror export --tag v1.0.1 " + flags)
	}
	out.ok("tar -xf one inventory.json inventory.json.minisig")
	out.ok("minisign -V -H -p site.pub -m inventory.json", id)

	in := out.another()
	in.home = out.home
	in.serve("--trust-key", "site.pub")
	whole := out.read("one")
	for at := 1; at < len(whole); at += len(whole) / 40 {
		flipByte(t, out.write("flipped", whole), at)
		if out.command("planton-mirror inspect flipped --trust-key site.pub").Run() == nil {
			t.Errorf("a flipped byte at %d went unnoticed", at)
		}
	}
	flipByte(t, out.write("flipped", whole), len(whole)/2)
	out.write("cut", whole[:len(whole)-600])
	out.write("q.002", out.read("p.002"))
	tk.OK(t, os.Remove(out.path("p.003")))
	newer := bundle.NewInventory()
	newer.Format = bundle.TreeFormat + 1
	tk.Must(bundle.Create(out.path("newer"), 0, func(w io.Writer) (string, error) {
		return "", bundle.Write(w, newer, nil, tk.Must(bundle.LoadPrivateKey(out.path("site.key"))), nil)
	}))
	for file, c := range map[string]struct {
		code int
		word string
	}{"strange": {77, "unknown key"}, "flipped": {65, "is damaged"}, "cut": {65, "cut short"}, "p": {66, "part 3"},
		"q":     {65, "foreign part"},
		"newer": {77, "newer format"}, "two": {66, "import the bundle " + id + " first"}} {
		in.exits(c.code, "planton-mirror import "+file, c.word)
	}
	tk.Equal(t, "visible after failures", in.ok("planton-mirror ls --json"), "")

	in.ok("planton-mirror import one", "added")
	in.ok("planton-mirror import two", "added")
	in.ok("planton-mirror import block", "decided")
	tk.Equal(t, "a replay", regexp.MustCompile(`added|stored|decided`).MatchString(in.ok("planton-mirror import one")),
		false)
	in.exits(77, "planton fetch a --module-version v1.0.0", "bites")
	in.ok("planton-mirror inventory -o inside.json")
	out.ok("planton-mirror export --tag v1.0.1 --since inside.json --dry-run", "0 names")

	replaced := tk.Data(2, 100)
	out.hub.Put(second, fakehub.Gzip(replaced))
	fresh := out.another()
	fresh.home = out.home
	fresh.serve()
	fresh.ok("planton-mirror export --tag v1.0.1 --component a --key site.key -o clash")
	in.exits(77, "planton-mirror import clash", "already held with other bytes")
	out.ok("planton-mirror sync --tag v1.0.1", "changed")
	out.ok("planton-mirror approve " + second.String())
	out.ok("planton-mirror export --tag v1.0.1 --since two --key site.key -o three")
	in.ok("planton-mirror import three")
	in.ok("planton-mirror import two")
	in.fetch("a --module-version v1.0.1", replaced)
}
