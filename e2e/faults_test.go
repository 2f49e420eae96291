//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/testkit"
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
