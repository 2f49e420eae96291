//go:build unix

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func TestALockedDeployFromNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	name := u.release("v1.0.0")
	u.releasePulumi()
	server := u.serve(u.examplePlugins(), "--require-token")
	u.set("PLANTON_TOKEN=" + strings.TrimSpace(u.ok("planton-mirror token create ci --token "+adminToken)))
	u.exits(77, "planton apply --locked -f site.yaml", "planton lock")
	u.ok("planton lock -f . --module-version v1.0.0", "components 1, plugins 1")
	lock := u.read("planton.lock")
	u.ok("planton lock -f site.yaml")
	tk.Equal(t, "the lock, written again", u.read("planton.lock"), lock)
	u.ok("planton-mirror ls --module github.com/pulumi/pulumi/sdk/v3", name.String())
	u.ok("planton-mirror sbom "+name.String(), "CycloneDX", "pkg:golang/github.com/pulumi/pulumi/sdk/v3@")

	runner := u.another()
	runner.set("PLANTON_GITHUB_URL=http://" + tk.FreeAddress())
	runner.write("planton.lock", lock)
	runner.write("site.yaml", u.read("site.yaml"))
	runner.ok("planton apply --locked -f site.yaml", "Installed Pulumi", "3 created")
	runner.exits(77, "planton apply --locked -f site.yaml --module-version v2.0.0", "is not in")

	edited := u.another()
	digest := regexp.MustCompile(`sha256:\w+`).FindString(lock)
	for text, c := range map[string]struct {
		code int
		word string
	}{
		strings.Replace(lock, digest, "sha256:"+strings.Repeat("a", 64), 1): {65, "requires"},
		strings.Replace(lock, digest, "", 1):                                {2, "exactly one digest"},
		strings.Replace(lock, "format: 2", "format: 3", 1):                  {2, "upgrade"},
		strings.Replace(lock, "name: localsite", "name: other", 1):          {2, "is not the asset"},
	} {
		edited.write("planton.lock", text)
		edited.exits(c.code, "planton fetch localsite", c.word)
	}
	edited.write("planton.lock", lock)
	edited.ok("planton fetch --lock", "Installed Pulumi", "Installed resource-files")

	flipByte(t, runner.glob(".pulumi/plugins/*/pulumi-resource-files")[0], 5000)
	runner.ok("planton apply --locked -f site.yaml", "must be installed again", "3 unchanged")
	tk.OK(t, server.Process.Kill())
	runner.ok("planton apply --locked -f site.yaml", "3 unchanged")
	flipByte(t, runner.glob(".pulumi/plugins/*/pulumi-resource-files")[0], 5000)
	runner.exits(65, "planton apply --locked -f site.yaml", "is damaged", "cannot be replaced")
}

func TestAnUnusedPluginDoesNotHoldUpARun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	unused := u.hub.PutPlugin(pulumidist.Plugin{Kind: "resource", Name: "unused", Version: "9.0.0"},
		[]byte("never fetched"))
	u.serve()
	u.write(".project-planton/planton.yaml",
		"module-version: v1.0.0\nplugins: [{module: go.yaml.in/yaml/v3, name: unused, version: 9.0.0}]")
	u.ok("planton apply -f site.yaml", "3 created")
	tk.Equal(t, "downloads of the unused plugin", u.hub.Downloads(unused), 0)
	u.exits(65, "planton fetch LocalSite --plugins", "unused")
}

func TestPluginCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.otherRuntime("other")
	old := pulumidist.Plugin{Kind: "tool", Name: "a-b", Version: "1.0.0"}
	newer := pulumidist.Plugin{Kind: "tool", Name: "a-b", Version: "1.1.0"}
	archive := fakehub.PluginArchive(old, tk.Data(1, 100_000))
	u.hub.PutPlugin(old, archive)
	u.hub.PutPlugin(newer, archive)
	u.hub.PutPlugin(pulumidist.Plugin{Kind: "resource", Name: "src", Version: "1.0.0"},
		fakehub.TarGz(map[string][]byte{"PulumiPlugin.yaml": []byte("runtime: example")}))
	u.serve("--hosted", "acme/pulumi-own")

	u.exits(65, "planton plugin install tool a-b 1.0.0 --checksum "+strings.Repeat("a", 64), "requires")
	u.exits(65, "planton plugin install tool a-b 1.0.0 --file "+tk.WriteFile(t, u.path("cut.tar.gz"),
		archive[:len(archive)-4]), "cut or damaged")
	tk.Equal(t, "left by failures", len(u.glob(".pulumi/plugins/*/*")), 0)
	u.ok("planton plugin install tool a-b", "Installed tool-a-b-v1.1.0")
	u.ok("planton plugin install tool a-b 1.0.0", "--exact")
	u.ok("planton plugin install tool a-b 1.0.0 --exact", "Installed")
	u.ok("planton plugin install tool a-b 1.0.0 --reinstall --checksum "+verify.Bytes(archive).Digest.Hex(),
		"Installed")
	u.set("PLANTON_TOKEN=" + adminToken)
	u.ok("planton plugin install resource src 1.0.0")
	u.set("PLANTON_TOKEN=")
	seenByScripts := u.read(".pulumi/plugins/resource-src-v1.0.0/dependencies")
	tk.Lacks(t, seenByScripts, adminToken)

	own := tk.WriteFile(t,
		u.path(pulumidist.Plugin{Kind: "resource", Name: "own", Version: "1.0.0"}.Archive(platform.Host())), archive)
	u.exits(77, "planton-mirror publish --source acme/pulumi-own --tag v1.0.0 "+own, "token")
	u.ok("planton-mirror publish --token " + adminToken + " --source acme/pulumi-own --tag v1.0.0 " + own)
	u.ok("planton plugin install resource own --server github://api.github.com/acme", "Installed")
	u.ok("planton-mirror publish --token " + adminToken + " --source acme/pulumi-own --tag v1.0.0 --component Own " +
		tk.WriteFile(t, u.path("program"), archive))
	u.fetch("own --source pulumi-own --module-version v1.0.0", archive)

	// Pulumi hashes a download differently when it ends as HTTP/1.1 bodies do.
	u.set(strings.Fields(u.ok("planton env --shell github"))...)
	u.ok("pulumi plugin install tool a-b 1.0.0 --reinstall --checksum " + verify.Bytes(archive).Digest.Hex())
	u.ok("pulumi plugin ls", "a-b", "own")
	u.ok("planton plugin rm tool a-b 1.0.0", "Removed")
	u.ok("planton plugin ls", "1.1.0")
	u.ok("planton plugin rm --all")
	tk.Equal(t, "left by rm --all", len(u.glob(".pulumi/plugins/*/*")), 0)
}

// certify writes a self-signed certificate for loopback, good for servers and clients.
func (u *user) certify(name string) {
	key := tk.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	cert := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: name},
		NotAfter:     time.Now().Add(time.Hour),
		DNSNames:     []string{name + ".invalid"},
		IPAddresses:  []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	u.write(name+".pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE",
			Bytes: tk.Must(x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key))})))
	u.write(name+".key",
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: tk.Must(x509.MarshalPKCS8PrivateKey(key))})))
}

func TestStockPulumiNeedsOnlyTheMirror(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		tk.Skip(t, "Pulumi trusts SSL_CERT_FILE only on Linux")
	}
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.otherRuntime(".")
	plugin := pulumidist.Plugin{Kind: "resource", Name: "random", Version: "4.1.0"}
	archive := fakehub.PluginArchive(plugin, tk.Data(1, 100_000))
	u.hub.PutPlugin(plugin, archive)
	u.certify("server")
	u.certify("client")
	server := u.serve("--tls-cert=server.pem", "--tls-key=server.key", "--tls-client-ca=client.pem")
	var escapes tk.Log
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&escapes, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer trap.Close()
	u.set("PLANTON_MIRROR="+strings.Replace(u.mirror, "http:", "https:", 1), "SSL_CERT_FILE="+u.path("server.pem"),
		"HTTPS_PROXY="+trap.URL, "HTTP_PROXY="+trap.URL,
		"GITHUB_TOKEN=ghp_users", "PULUMI_BACKEND_URL=file://"+u.home,
		"IAC_INPUT_YAML=target: {spec: {directory: "+u.path("site")+"}}")
	u.set(strings.Fields(u.ok("planton env --shell github"))...)

	u.ok("pulumi stack init dev")
	u.ok("pulumi up --yes", "2 created")
	u.ok("pulumi plugin install resource random")
	u.ok("pulumi plugin install resource random 4.1.0 --reinstall --checksum " + verify.Bytes(archive).Digest.Hex())
	u.ok("pulumi plugin install resource random 4.1.0 --reinstall --server " +
		"https://github.com/pulumi/pulumi-random/releases/download/v${VERSION}")
	u.ok("pulumi plugin install resource random 4.1.0 --reinstall --server github://api.github.com/pulumi")
	for _, elsewhere := range []string{"https://plugins.example", "gitlab://gitlab.example/1"} {
		if u.command("pulumi plugin install resource x 1.0.0 --server "+elsewhere).Run() == nil {
			t.Error("installed from", elsewhere)
		}
	}
	tk.Equal(t, "requests that went round the mirror", escapes.String(), "")
	tk.Equal(t, "the user's token was forwarded", u.hub.SawStrayToken(), false)
	tk.Lacks(t, fmt.Sprint(server.Stderr), "ghp_users")

	u.certify("server")
	tk.Eventually(t, "the new certificate is served", func() bool {
		return u.command("planton-mirror ls").Run() == nil
	})
	u.ok("planton doctor --client-cert client.pem --client-key client.key", "cert:client")
}
