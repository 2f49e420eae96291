package mirror

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const (
	randomAt    = "/providers/registry.opentofu.org/hashicorp/random/"
	randomIndex = randomAt + "index.json"
	// notRetried is an outage that costs a test no waiting.
	notRetried = http.StatusTeapot
)

var (
	onLinux  = platform.Platform{OS: "linux", Arch: "amd64"}
	onDarwin = platform.Platform{OS: "darwin", Arch: "arm64"}
)

// archives returns the network mirror's description of a version of the random provider.
func (r *rig) archives(version string, headers ...string) map[string]wire.ProviderArchive {
	r.Helper()
	got := r.want(200, randomAt+version+".json", headers...)
	tk.Equal(r, "the type", got.header.Get("Content-Type"), "application/json")
	var described wire.ProviderArchives
	tk.OK(r, json.Unmarshal(got.body, &described))
	return described.Archives
}

func (r *rig) says(status int, path string, words ...string) {
	r.Helper()
	tk.Contains(r, string(r.want(status, path).body), words...)
}

// restart forgets what the mirror remembered, and takes new settings as key, value.
func (r *rig) restart(settings ...string) {
	r.stop()
	for i := 0; i < len(settings); i += 2 {
		r.config.Settings[settings[i]] = settings[i+1]
	}
	r.open()
}

func TestAVersionIsDescribedWithoutADownloadAndGainsItsH1OnceHeld(t *testing.T) {
	r := start(t, nil)
	zip := r.registry.Publish("random", "3.9.0+a", onLinux, onDarwin)
	r.says(200, randomIndex, `{"versions":{"3.9.0+a":{}}}`)
	zh := tofudist.ZipHash(zip.Blob().Digest)
	linux := r.archives("3.9.0+a")["linux_amd64"]
	tk.Equal(t, "at first", fmt.Sprint(linux.Hashes), "["+zh+"]")
	tk.Lacks(t, fmt.Sprint(r.registry.Requests()), ".zip")

	r.serves(randomAt+linux.URL, zip.Data)
	described := r.archives("3.9.0+a")
	tk.Equal(t, "once held", strings.Join(described["linux_amd64"].Hashes, " "), tofudist.FilesHash(zip.Tree())+" "+zh)
	tk.Equal(t, "the other platform's hashes", len(described["darwin_arm64"].Hashes), 1)
	r.says(200, "/v1/records/"+remote.NamePath(zip.Name), `"verified":true`)
}

func TestAProvidersErrorsAreKeptApart(t *testing.T) {
	r := start(t, nil)
	zip := r.registry.Publish("random", "3.9.0", onLinux)
	r.says(404, "/providers/registry.opentofu.org/hashicorp/nothing/index.json", "there is no provider")
	for _, file := range []string{
		"4.0.0.json", "latest.json", "other.zip", "terraform-provider-aws_3.9.0_linux_amd64.zip",
	} {
		r.says(404, randomAt+file, `"absent"`)
	}
	r.says(404, randomAt+"3.9.0/download/plan9/386", `"absent"`)
	r.says(400, "/providers/localhost/a/b/index.json", "is not a provider")
	r.says(403, "/providers/registry.opentofu.org/acme/a/index.json", "--allow registry.opentofu.org/acme.a")

	r.registry.SetQuirk("random", fakehub.WrongSignature)
	r.restart()
	r.says(502, randomAt+"3.9.0.json", `"corrupt"`, "signature")
	r.says(502, randomAt+zip.Name.Asset(), `"corrupt"`)

	r.registry.Fail(notRetried)
	r.restart()
	r.says(502, randomIndex, `"origin"`)
	r.restart("offline", "true")
	r.says(503, randomIndex, `"offline"`)
	r.says(503, randomAt+"3.9.0.json", `"offline"`)
}

func TestWhatIsHeldIsListedWithNoRegistry(t *testing.T) {
	r := start(t, nil)
	zip := r.registry.Publish("random", "3.9.0", onLinux, onDarwin)
	r.registry.Publish("random", "3.10.0", onLinux)
	r.serves(randomAt+zip.Name.Asset(), zip.Data)
	r.registry.Fail(notRetried)
	for offline, status := range map[string]int{"false": 502, "true": 503} {
		r.restart("offline", offline)
		r.says(200, randomIndex, `{"versions":{"3.9.0":{}}}`)
		r.says(200, "/v1/providers/registry.opentofu.org/hashicorp/random", `["linux_amd64"]`, `"heldOnly":true`)
		described := r.archives("3.9.0")
		tk.Equal(t, "platforms", len(described), 1)
		tk.Equal(t, "hashes", len(described["linux_amd64"].Hashes), 2)
		r.want(status, randomAt+"3.10.0.json")
		r.want(status, randomAt+"3.9.0/download/darwin/arm64")
	}
}

func TestAHeldZipKeepsItsHashWhenThePublisherReplacesIt(t *testing.T) {
	r := start(t, nil)
	first := r.registry.Publish("random", "3.9.0")
	r.serves(randomAt+first.Name.Asset(), first.Data)
	r.registry.PublishFiles("random", "3.9.0", map[string][]byte{"other": nil})
	described := r.archives("3.9.0")[tofudist.Target(platform.Host())]
	tk.Equal(t, "the digest", described.Digest(), first.Blob().Digest)
}

func TestPolicyTakesZipsOffTheLists(t *testing.T) {
	r := start(t, nil, "file",
		"rules: [{name: old, action: deny, source: [registry.opentofu.org/hashicorp/*], tag: ['1.*']}]")
	denied := r.registry.Publish("random", "1.0.0", onLinux)
	byName := r.registry.Publish("random", "2.0.0", onLinux)
	byFile := r.registry.Publish("random", "3.0.0", onLinux)
	byDigest := r.registry.Publish("random", "4.0.0", onLinux, onDarwin)
	r.want(200, randomAt+byFile.Name.Asset())
	program := byFile.File("terraform-provider-random_v3.0.0").Digest
	for _, subject := range []fmt.Stringer{byName.Name, program, byDigest.Blob().Digest} {
		r.decide(wire.Event{Kind: wire.Block, Subject: subject.String(), Reason: "a flaw"})
	}

	r.says(200, randomIndex, `{"versions":{"4.0.0":{}}}`)
	tk.Equal(t, "the blocked platform's URL", r.archives("4.0.0")["linux_amd64"].URL, "")
	r.says(403, randomAt+"4.0.0/download/linux/amd64", "a flaw")
	r.says(403, randomAt+"1.0.0.json", `"denied"`)
	r.says(403, randomAt+"3.0.0.json", "a flaw")
	for _, zip := range []fakehub.Archive{denied, byName, byFile, byDigest} {
		r.want(403, randomAt+zip.Name.Asset())
	}
}

func TestNoAllowPatternOpensARegistry(t *testing.T) {
	other := fakehub.NewRegistry()
	t.Cleanup(other.Close)
	host := strings.TrimPrefix(other.URL, "http://")
	zip := other.Publish(host+"/acme/a", "1.0.0")
	r := start(t, nil, "allow", "*/*")
	for _, path := range []string{
		"/providers/" + host + "/acme/a/index.json",
		"/providers/" + host + "/acme/a/" + zip.Name.Asset(),
		source.DownloadPath(zip.Name),
	} {
		r.says(403, path, "--registry "+host)
	}
	tk.Equal(t, "requests", len(other.Requests()), 0)

	r.restart("allow", host+"/acme/*", "registry", host+"="+other.URL)
	r.serves("/providers/"+host+"/acme/a/"+zip.Name.Asset(), zip.Data)
}

func TestOneVersionHasItsOwnBytesInEachRegistry(t *testing.T) {
	terraform := fakehub.NewRegistry()
	t.Cleanup(terraform.Close)
	r := start(t, nil, "allow", "registry.opentofu.org/*,registry.terraform.io/*",
		"registry", "registry.terraform.io="+terraform.URL)
	theirs := terraform.Publish("registry.terraform.io/hashicorp/random", "3.9.0")
	r.serves("/providers/registry.terraform.io/hashicorp/random/"+theirs.Name.Asset(), theirs.Data)
	r.want(404, randomIndex)
	ours := r.registry.Publish("random", "3.9.0")
	r.serves(randomAt+ours.Name.Asset(), ours.Data)
}

func TestAChildListsAndFetchesThroughItsParent(t *testing.T) {
	parent := start(t, nil, "require-token", "true")
	child := start(t, nil, "parent", parent.front.URL, "parent-token", adminToken)
	zip := parent.registry.Publish("random", "3.9.0", onLinux)
	child.says(200, randomIndex, `"3.9.0"`)
	linux := child.archives("3.9.0")["linux_amd64"]
	tk.Equal(t, "the digest", linux.Digest(), zip.Blob().Digest)
	tk.Lacks(t, linux.URL, "ticket")
	child.serves(randomAt+linux.URL, zip.Data)
	child.want(404, "/providers/registry.opentofu.org/hashicorp/nothing/index.json")
	tk.Equal(t, "the child's own requests", len(child.registry.Requests()), 0)
}

func TestAHostedProviderListsWhatWasPublished(t *testing.T) {
	r := start(t, nil, "hosted", "registry.opentofu.org/hashicorp.random")
	r.want(404, randomIndex)
	zip := fakehub.ProviderArchive(fakehub.ProviderPackage("random", "9.0.0"), []byte("our own build"))
	published := r.do("PUT", "/v1/records/"+remote.NamePath(zip.Name), zip.Data, bearer(adminToken)...)
	tk.Equal(t, "the status", published.status, 200)
	r.says(200, randomIndex, `"9.0.0"`)
	tk.Equal(t, "requests", len(r.registry.Requests()), 0)
}

func TestGcKeepsAProviderThatIsInUse(t *testing.T) {
	r := start(t, nil)
	zip := r.registry.Publish("random", "3.9.0", onLinux)
	r.serves(randomAt+zip.Name.Asset(), zip.Data)
	r.idle()
	tk.Equal(t, "removed", r.job("gc", "keep-last", "0").Totals["removed"].Count, 0)

	r.job("gc", "keep-last", "0", "keep-used", "0s")
	r.forget()
	tk.Equal(t, "the digest of what is gone", r.archives("3.9.0")["linux_amd64"].Digest(), zip.Blob().Digest)
	r.serves(randomAt+zip.Name.Asset(), zip.Data)
}

func TestAProviderAndTheCLIGetTreesPackedFilesAndDeltasUnasked(t *testing.T) {
	provider := func(n int) fakehub.Archive {
		zip := fakehub.ProviderPackage("random", fmt.Sprintf("3.%d.0", n))
		return fakehub.ProviderArchive(zip, fakehub.ToolArchive(n).Files["tool"])
	}
	cli := func(n int) fakehub.Archive {
		name, _, _ := tofudist.CLINames(fmt.Sprintf("1.%d.0", n), onLinux)
		return fakehub.NewArchive(name.String(), map[string][]byte{"tofu": fakehub.ToolArchive(n).Files["tool"]})
	}
	for _, version := range []func(int) fakehub.Archive{provider, cli} {
		parent := start(t, nil, "data-dir", inMemory(t))
		first, second := version(9), version(10)
		for _, a := range []fakehub.Archive{first, second} {
			if zip, ok := tofudist.PackageOf(a.Name); ok {
				parent.registry.Put(zip, a.Data)
			}
		}
		parent.holdArchives(first, second)
		program := second.Tree().Members[len(second.Files)-1]
		tk.Contains(t, fmt.Sprint(parent.members(second.Blob().Digest)), "/tree.")
		tk.Contains(t, fmt.Sprint(parent.members(program.Digest)), "/packed.")
		tk.Contains(t, parent.metrics(), `result="ok",task="delta"} 1`)

		child := start(t, nil, "data-dir", inMemory(t), "parent", parent.front.URL)
		child.holdArchives(first)
		before := child.originBytes()
		child.want(200, resolveAsFiles(second))
		if cost := child.originBytes() - before; cost >= 1000 {
			t.Errorf("%s: got %v bytes, want a delta of under 1,000", second.Name, cost)
		}
		child.servesFilesFromTheStore(second)
	}
}
