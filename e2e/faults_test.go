//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestKillsAtRandomMomentsLeaveNoWrongByte(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("PLANTON_TEST_ROUNDS"), "10"))
	u, random, content, data := newUser(t), rand.New(rand.NewPCG(1, 0)), tk.Data(1, 2<<20), "--data-dir="+t.TempDir()
	server := u.serve(data)
	for round := range rounds {
		content = tk.Edited(content, uint64(round))
		args := fmt.Sprintf("a --module-version v1.0.%d", round)
		u.small(fmt.Sprintf("v1.0.%d", round), "a", content)
		fetch := u.command("planton fetch " + args)
		tk.OK(t, fetch.Start())
		for _, victim := range []*exec.Cmd{server, fetch} {
			time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
			_ = victim.Process.Kill() // the fetch may have ended
		}
		_ = fetch.Wait()
		tk.Eventually(t, "the server has gone", func() bool { return server.Process.Signal(syscall.Signal(0)) != nil })
		server = u.serve(data)
		u.fetch(args, content)
		u.ok("planton cache prune --all")
	}
	u.ok("planton-mirror verify --token "+adminToken, "checked")
	tk.Equal(t, "files left by the kills", len(u.glob(".project-planton/pulumi/incoming/*")), 0)
}

func TestAFullDiskOnEitherSide(t *testing.T) {
	t.Parallel()
	u, small, large := newUser(t), tk.Data(1, 1000), tk.Data(2, 4<<20)
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=3m"); err != nil {
		tk.Skip(t, "a small file system cannot be mounted: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	u.small("v1", "small", small)
	u.small("v1", "large", large)
	u.exits(1, "planton fetch large --module-version v1 --home "+disk+"/home", "disk is full")
	u.fetch("small --module-version v1 --home "+disk+"/home", small)

	u.serve("--data-dir", disk+"/mirror")
	u.exits(69, "planton fetch large --module-version v1", "is full")
	u.fetch("small --module-version v1", small)
	tk.OK(t, syscall.Mount("tmpfs", disk, "tmpfs", syscall.MS_REMOUNT, "size=50m"))
	u.fetch("large --module-version v1", large)
	u.ok("planton-mirror verify --token "+adminToken, "checked")
}

func TestOverLimitInputIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.prefix = []string{tk.Need(t, "prlimit"), "--data=" + strconv.Itoa(400<<20)}
	u.set("GOMAXPROCS=2") // each thread's stack counts

	aliases := "a0: &a0 [x, x]\n"
	for n := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n+1, n)
	}
	for file, limit := range map[string]string{
		"/dev/zero": "larger than the limit", u.write("aliases", aliases): "over the limit",
		u.write("deep", strings.Repeat("[", 300_000)):               "depth",
		u.write("dense", "a: {"+strings.Repeat("1,", 399_000)+"}"):  "duplicate key",
		u.write("wide", "a: ["+strings.Repeat("1,", 2_000_000)+"]"): "over the limit",
		u.write("lines", strings.Repeat("-\n", 2_000_000)):          "over the limit",
	} {
		for _, reader := range []string{"planton validate -f ", "planton fetch --lock ",
			"planton-mirror config check "} {
			u.exits(2, reader+file, limit)
		}
	}

	u.hub.PutComponent("v1", "bomb", bytes.Repeat(fakehub.Gzip(make([]byte, 16<<20)), 1024)) // 16 GiB
	huge := u.small("v1", "huge", tk.Data(1, 100))
	u.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, name artifact.Name, _ []byte) bool {
		if name == huge {
			w.Header().Set("Content-Length", strconv.Itoa(3<<30))
		}
		return name == huge
	})
	u.exits(77, "planton fetch huge --module-version v1", "larger than the limit")
	u.ok("planton-mirror keygen -o site")
	u.serve("--max-content-size=500MB", "--trust-key=site.pub")
	u.set("PLANTON_TOKEN=" + adminToken)
	u.exits(77, "planton fetch huge --module-version v1", "larger than the limit")
	u.exits(77, "planton fetch bomb --module-version v1", "decompresses to more than")

	bundle := tk.Must(os.Create(u.path("bundle")))
	tk.OK(t, errors.Join(tar.NewWriter(bundle).WriteHeader(&tar.Header{Name: "inventory.json", Size: 1 << 30}),
		bundle.Truncate(1<<30), bundle.Close()))
	for _, reader := range []string{"planton-mirror inspect --trust-key site.pub",
		"planton cache import --trust-key site.pub", "planton-mirror import"} {
		u.exits(65, reader+" bundle", "is not a bundle")
	}
	u.ok("planton-mirror ls")
}
