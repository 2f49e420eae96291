//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestSIGHUPReloadsAndSIGTERMStops(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) { tk.WriteFile(t, filepath.Join(dir, name), text) }
	program := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "planton-mirror", args...) // TestMain has put it on PATH
		cmd.Dir = dir
		cmd.Env = tk.AwayFromHome(t)
		return cmd
	}
	const config = "listen: 127.0.0.1:0\ndata-dir: data\noffline: true\nadmin-token-file: token\n"
	write("config.yaml", config)
	write("token", "the-first-admin-token\n")
	write("old-token", "the-first-admin-token\n")

	var log tk.Log
	logs := func(text string) {
		t.Helper()
		tk.Eventually(t, "the log has "+text, func() bool { return strings.Contains(log.String(), text) })
	}
	server := program("serve", "--config", "config.yaml")
	server.Stderr = &log
	tk.OK(t, server.Start())
	logs("msg=serving")
	url := regexp.MustCompile(`url=(\S+)`).FindStringSubmatch(log.String())[1]
	audit := func(tokenFile string) string {
		out, _ := program("audit", "--mirror", url, "--token-file", tokenFile).CombinedOutput()
		return string(out)
	}

	write("config.yaml", config+"log-level: loud\n")
	write("token", "the-second-admin-token\n")
	tk.OK(t, server.Process.Signal(syscall.SIGHUP))
	logs(`the one in force stays" error="log-level: write debug`)
	tk.Contains(t, audit("token"), "this needs a valid token")

	write("config.yaml", config+"log-level: debug\ncache-size: 1GiB\n")
	tk.OK(t, server.Process.Signal(syscall.SIGHUP))
	logs(`until a restart" settings=cache-size`)
	tk.Contains(t, audit("old-token"), "this needs a valid token")
	tk.Contains(t, audit("token"),
		"failed, and changed nothing", "changed log-level, admin-token; a restart is needed for cache-size")
	logs("level=DEBUG")

	tk.OK(t, server.Process.Signal(syscall.SIGTERM))
	tk.OK(t, server.Wait())
	tk.Lacks(t, log.String(), "-admin-token")
}
