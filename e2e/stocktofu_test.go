//go:build unix

package e2e

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const stockModule = `terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}
`

// stockTofu returns a machine with a module, whose every request for a host but loopback fails the test.
func (u *user) stockTofu(mirror string) *user {
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.Errorf("tofu went round the mirror, to %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	u.Cleanup(trap.Close)
	machine := u.another()
	machine.set("PLANTON_MIRROR="+mirror, "HTTP_PROXY="+trap.URL, "HTTPS_PROXY="+trap.URL)
	machine.write("main.tf", stockModule)
	return machine
}

// eval does what a shell does with the output of planton env.
func (u *user) eval(flags string) {
	u.set(strings.Fields(u.ok("planton env --shell github " + flags))...)
}

// belowAPath puts a proxy with TLS in front of the mirror. It returns the mirror's new URL, and its CA's file.
func (u *user) belowAPath() (mirror, caFile string) {
	proxy := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(u.mirror)))
	front := httptest.NewTLSServer(http.StripPrefix("/below", proxy))
	u.Cleanup(front.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	return front.URL + "/below", u.write("front.pem", string(certificate))
}

func TestStockTofuNeedsOnlyTheMirror(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		tk.Skip(t, "tofu trusts SSL_CERT_FILE only on Linux")
	}
	u := newUser(t)
	tk.Need(t, "tofu")
	// init unpacks and hashes a provider, and does not run it.
	zip := u.registry.Publish("hashicorp/random", "3.9.0")
	h1, zh := tofudist.FilesHash(zip.Tree()), tofudist.ZipHash(zip.Blob().Digest)
	u.set("PLANTON_TOKEN=" + adminToken)
	dataDir := "--data-dir=" + t.TempDir()

	for _, mode := range []struct{ serve, env string }{
		{"--require-token", "--with-token"},
		{"--offline", ""},
	} {
		server := u.serve(dataDir, mode.serve)
		secure, caFile := u.belowAPath()
		for mirror, flags := range map[string]string{secure: mode.env + " --ca-file " + caFile, u.mirror: mode.env} {
			machine := u.stockTofu(mirror)
			machine.eval(flags)
			machine.ok("tofu init -no-color", "Installed hashicorp/random v3.9.0")
			tk.Contains(t, machine.read(".terraform.lock.hcl"), h1)
			if mirror == u.mirror {
				tk.Contains(t, machine.read(".terraform.lock.hcl"), zh)
			}
		}
		if mode.env != "" {
			stranger := u.stockTofu(secure)
			stranger.eval("--ca-file " + caFile)
			stranger.exits(1, "tofu init -no-color", "credentials")
		}
		tk.OK(t, server.Process.Signal(os.Interrupt))
		tk.Eventually(t, "the mirror has stopped", func() bool { return u.command("planton-mirror ls").Run() != nil })
		u.registry.Publish("hashicorp/random", "4.0.0") // an offline mirror must not offer it
	}
}

func TestStockTofuRunsARealProviderFromAnOpenMirror(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program, version := tk.Provider(t, "random")
	u.registry.PublishProgram("hashicorp/random", version, program)
	u.serve()
	mirror, flags := u.mirror, ""
	if runtime.GOOS == "linux" {
		var caFile string
		mirror, caFile = u.belowAPath()
		flags = "--ca-file " + caFile
	}
	machine := u.stockTofu(mirror)
	machine.write("pet.tf", `resource "random_pet" "a" {}`)
	machine.eval(flags)
	machine.ok("tofu init -no-color", "verified checksum")
	machine.ok("tofu plan -no-color", "1 to add")
}
