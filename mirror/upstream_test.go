package mirror

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

var (
	amd64 = platform.Platform{OS: "linux", Arch: "amd64"}
	arm64 = platform.Platform{OS: "linux", Arch: "arm64"}
)

func binary(seed uint64) []byte { return fakehub.Gzip(tk.Data(seed, 50_000)) }

func moduleZip(text string) []byte { return fakehub.Zip(map[string][]byte{"main.tf": []byte(text)}) }

// current returns the record of an asset of today's source.
func (r *rig) current(tag, asset string) (record artifact.Record) {
	r.Helper()
	tk.OK(r, json.Unmarshal(r.want(200, "/v1/records/plantonhq/planton/"+tag+"/"+asset).body, &record))
	return record
}

func (r *rig) syncCurrent(s wire.Selection) (string, error) {
	s.Source, s.NoPlugins = "planton", true
	report, err := r.try("sync", wire.Job{Select: []wire.Selection{s}})
	return fmt.Sprintf("%d fetched, %d held", report.Totals["fetched"].Count, report.Totals["held"].Count), err
}

func (r *rig) syncs(s wire.Selection, want string) {
	r.Helper()
	got, err := r.syncCurrent(s)
	tk.OK(r, err)
	tk.Equal(r, "the sync", got, want)
}

func TestSwappingTheHostWorksInAnyUpstreamLink(t *testing.T) {
	r := start(t, nil)
	files := map[string][]byte{
		"/releases/v0.6.30/modules/pulumi/vpc/linux_arm64.gz":         binary(1),
		"/releases/v0.6.30/modules/pulumi/vpc/windows_amd64.exe.gz":   binary(2),
		"/releases/v0.6.30/modules/pulumi/vpc/source.zip":             moduleZip("source"),
		"/releases/v0.6.30/modules/terraform/vpc/module.zip":          moduleZip("module"),
		"/releases/v0.6.30/content/presets.zip":                       moduleZip("presets"),
		"/releases/v0.6.30/stubs/stubs-ts.zip.sha256":                 []byte("00  stubs-ts.zip\n"),
		"/releases/v0.6.30/definitions/exploded/a/SKILL.md":           []byte("# Skill\n"),
		"/releases/v0.4.0/modules/pulumi/vpc/v1alpha1_linux_amd64.gz": binary(3),
		"/releases/v0.3.2/modules/terraform/vpc.zip":                  moduleZip("flat"),
		"/definitions/stable/version.txt":                             []byte("v0.6.30\n"),
		"/definitions/releases/index.json":                            []byte(`{"releases":["v0.6.30"]}`),
	}
	for path, data := range files {
		r.downloads.Put(path, data)
	}
	r.downloads.Finish("v0.6.30", "pulumi")
	for path, data := range files {
		r.serves(path, data)
	}
	r.want(200, "/releases/v0.6.30/modules/pulumi/manifest.json")
	r.serves("/plantonhq/planton/releases/download/v0.6.30/pulumi-vpc_linux_arm64.gz", binary(1))
	for _, path := range []string{
		"/releases/v0.6.30/content/none.zip", "/releases/v0.6.30", "/releases/v0.6.30/a/%2E%2E/b",
		"/releases/v0.6.30/content~presets.zip",
		"/definitions/none", "/definitions/%2E%2E/releases/v0.6.30/content/presets.zip",
	} {
		r.want(404, path)
	}

	r.downloads.Fail(http.StatusForbidden)
	for path, data := range files {
		r.serves(path, data)
	}
	r.want(502, "/releases/v0.6.30/content/iac-source.zip")
}

func TestUpstreamsRoutesObeyThePolicy(t *testing.T) {
	r := start(t, nil, "allow", "pulumi/*")
	r.want(403, r.downloads.PublishComponent("v0.6.30", "vpc", binary(1)))
	r.want(403, "/definitions/stable/version.txt")
	tk.Equal(t, "requests to the host", len(r.downloads.Requests()), 0)
}

func TestOtherBytesThanTheManifestListsAreNotKept(t *testing.T) {
	r := start(t, nil)
	path := r.downloads.PutBinary("v0.6.30", "vpc", amd64, binary(1))
	r.downloads.Finish("v0.6.30", "pulumi")
	r.downloads.Put(path, binary(2))
	if got := r.do("GET", path, nil); got.status == 200 && got.err == nil {
		t.Fatal("the download was a success")
	}
	r.want(404, "/v1/records/plantonhq/planton/v0.6.30/pulumi-vpc_linux_amd64.gz")

	r.downloads.Put(path, binary(1))
	r.serves(path, binary(1))
	r.forget("index.db")
	tk.Equal(t, "verified", r.current("v0.6.30", "pulumi-vpc_linux_amd64.gz").Verified, true)
}

func TestHeldBytesCostNoDownload(t *testing.T) {
	r := start(t, nil)
	var paths []string
	for _, tag := range []string{"v0.6.1", "v0.6.2", "v0.6.3"} {
		paths = append(paths, r.downloads.PutBinary(tag, "vpc", amd64, binary(1)))
		r.downloads.Finish(tag, "pulumi")
	}
	r.serves(paths[0], binary(1))
	r.downloads.Requests()
	r.serves(paths[1], binary(1))
	r.syncs(wire.Selection{Tags: []string{"v0.6.3"}, Components: []string{"*"}}, "1 fetched, 0 held")
	r.serves(paths[2], binary(1))
	downloads := slices.DeleteFunc(r.downloads.Requests(), func(path string) bool {
		return !strings.HasSuffix(path, ".gz")
	})
	tk.Equal(t, "downloads", fmt.Sprint(downloads), "[]")
	tk.Equal(t, "verified", r.current("v0.6.2", "pulumi-vpc_linux_amd64.gz").Verified, true)
}

func TestCollectedBytesAreDownloadedAgain(t *testing.T) {
	r := start(t, nil)
	r.serves(r.downloads.PublishComponent("v0.6.1", "vpc", binary(1)), binary(1))
	r.idle()
	for range 2 {
		r.job("gc", "keep-last", "0", "keep-used", "0s")
	}
	r.forget()
	path := r.downloads.PublishComponent("v0.6.2", "vpc", binary(1))
	r.serves(path, binary(1))
	tk.Equal(t, "downloaded", slices.Contains(r.downloads.Requests(), path), true)
}

func TestSyncKnowsAnUnfinishedRelease(t *testing.T) {
	r := start(t, nil)
	const tag = "v0.6.30"
	r.hub.Put(tk.Name("plantonhq/planton/"+tag+"/version.txt"), []byte(tag))
	r.downloads.PutModule(tag, "awsvpc", moduleZip("vpc"))
	r.downloads.PutBinary(tag, "awsvpc", amd64, binary(1))
	r.downloads.Put("/releases/"+tag+"/content/presets.zip", moduleZip("presets"))
	pattern := wire.Selection{Tags: []string{tag}, Components: []string{"aws*"}, Platforms: []string{"linux/amd64"}}
	_, err := r.syncCurrent(pattern)
	tk.Is(t, err, artifact.ErrUnavailable, "does not list its modules")

	r.downloads.Finish(tag, "terraform")
	got, err := r.syncCurrent(wire.Selection{Tags: []string{tag}})
	tk.Is(t, err, artifact.ErrUnavailable, "unfinished", "pulumi modules")
	tk.Equal(t, "the sync", got, "1 fetched, 0 held")
	r.current(tag, "content~presets.zip")

	r.syncs(wire.Selection{Tags: []string{tag}, Components: []string{"AwsVpc"}, Platforms: []string{"linux/amd64"}},
		"1 fetched, 0 held")
	tk.Equal(t, "verified before there is a digest", r.current(tag, "pulumi-awsvpc_linux_amd64.gz").Verified, false)

	r.downloads.PutBinary(tag, "awsvpc", arm64, binary(2))
	r.downloads.PutBinary(tag, "awsdns", amd64, binary(3))
	r.downloads.PutBinary(tag, "gcpvpc", amd64, binary(4))
	r.downloads.Finish(tag, "pulumi")
	r.syncs(pattern, "1 fetched, 1 held")
	tk.Equal(t, "verified once there is", r.current(tag, "pulumi-awsvpc_linux_amd64.gz").Verified, true)
	r.syncs(pattern, "0 fetched, 2 held")

	r.downloads.Fail(http.StatusForbidden)
	r.forget()
	listed := tk.Must(r.remote().Assets(t.Context(), contract.CurrentSource, tag))
	tk.Contains(t, fmt.Sprint(listed.Assets), "pulumi-gcpvpc_linux_amd64.gz")
}

func TestSyncNoticesBytesThatTheManifestContradicts(t *testing.T) {
	r := start(t, nil)
	r.serves(r.downloads.PutBinary("v0.6.30", "vpc", amd64, binary(1)), binary(1))
	path := r.downloads.PutBinary("v0.6.30", "vpc", amd64, binary(2))
	r.downloads.Finish("v0.6.30", "pulumi")
	r.downloads.Put(path, binary(1))
	_, err := r.syncCurrent(wire.Selection{Tags: []string{"v0.6.30"}, Components: []string{"*"}})
	tk.Is(t, err, artifact.ErrCorrupt, "holds and serves", "planton-mirror block")

	r.downloads.Put(path, binary(2))
	report, err := r.try("sync",
		wire.Job{Select: []wire.Selection{{Source: "planton", Tags: []string{"v0.6.30"}, Components: []string{"*"}}}})
	tk.OK(t, err)
	tk.Equal(t, "changed", report.Totals["changed"].Count, 1)
	tk.Equal(t, "the first bytes are verified", r.current("v0.6.30", "pulumi-vpc_linux_amd64.gz").Verified, false)
}

func TestAnOutageDoesNotMakeAnUnfinishedReleaseTheLatest(t *testing.T) {
	r := start(t, nil)
	latest := func(engine contract.Engine) string {
		return tk.Must(r.remote().Latest(t.Context(), contract.CurrentSource, engine))
	}
	r.downloads.PublishComponent("v0.6.29", "vpc", binary(1))
	r.downloads.Announce("v0.6.30")
	path := r.downloads.PutModule("v0.6.30", "vpc", moduleZip("vpc"))
	r.downloads.Finish("v0.6.30", "terraform")
	r.want(200, path)
	for range 2 {
		tk.Equal(t, "for Pulumi", latest(contract.Pulumi), "v0.6.29")
		tk.Equal(t, "for Terraform", latest(contract.Terraform), "v0.6.30")
		r.downloads.Fail(http.StatusForbidden)
		r.forget()
	}
	r.serves("/definitions/stable/version.txt", []byte("v0.6.29\n"))
	r.want(400, "/v1/latest/plantonhq/planton?engine=ansible")
}

func TestAnOutageDoesNotUndoARollback(t *testing.T) {
	r := start(t, nil)
	r.downloads.PublishComponent("v0.6.29", "vpc", binary(1))
	r.want(200, r.downloads.PublishComponent("v0.6.30", "vpc", binary(2)))
	r.downloads.Announce("v0.6.29")
	for range 2 {
		r.serves("/v1/latest/plantonhq/planton", []byte(`{"tag":"v0.6.29"}`+"\n"))
		r.downloads.Fail(http.StatusForbidden)
		r.forget()
	}
}

func TestAChildSaysThatItsParentHasNoList(t *testing.T) {
	child := start(t, nil, "parent", start(t, nil, "offline", "true").front.URL)
	tk.Equal(t, "held only", tk.Must(child.remote().Assets(t.Context(), contract.CurrentSource, "v0.6.30")).HeldOnly,
		true)
}

func TestAChildMirrorsTodaysReleases(t *testing.T) {
	parent := start(t, nil)
	parent.downloads.PutModule("v0.6.30", "vpc", moduleZip("vpc"))
	path := parent.downloads.PublishComponent("v0.6.30", "vpc", binary(1))
	unlisted := parent.downloads.PutBinary("v0.6.31", "vpc", amd64, binary(2))
	parent.downloads.Finish("v0.6.31", "terraform")
	child := start(t, nil, "parent", parent.front.URL)

	child.serves("/definitions/stable/version.txt", []byte("v0.6.30\n"))
	child.serves(path, binary(1))
	child.syncs(wire.Selection{}, "1 fetched, 1 held")
	tk.Equal(t, "verified", child.current("v0.6.30", "terraform-vpc.zip").Verified, true)
	child.serves(unlisted, binary(2))
	tk.Equal(t, "verified, though the parent could not", child.current("v0.6.31", "pulumi-vpc_linux_amd64.gz").Verified,
		false)
	_, err := child.syncCurrent(wire.Selection{Tags: []string{"v0.6.31"}})
	tk.Is(t, err, artifact.ErrUnavailable, "unfinished")
	tk.Equal(t, "the child's own requests to upstream", len(child.downloads.Requests()), 0)
}
