package origin_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// upstream is GitHub, today's download host and the one before it.
type upstream struct {
	*testing.T
	hub              *fakehub.Hub
	current, retired *fakehub.Downloads
	origins          *origin.Origins
	source           source.Source
}

const goneHost = "gone.invalid"

// dial answers for goneHost as DNS does for a name that has been given up.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if strings.HasPrefix(address, goneHost) {
		return nil, &net.DNSError{Name: goneHost, IsNotFound: true}
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{T: t, hub: fakehub.New(), current: fakehub.NewDownloads(), retired: fakehub.NewDownloads()}
	t.Cleanup(u.hub.Close)
	t.Cleanup(u.current.Close)
	t.Cleanup(u.retired.Close)
	u.source = source.NewSet().Get(contract.CurrentSource)
	u.useHosts(u.current.URL, u.retired.URL)
	return u
}

func (u *upstream) useHosts(urls ...string) {
	u.origins = origin.New(origin.Options{
		HTTP:      &httpget.Client{Transport: &http.Transport{DialContext: dial}},
		GitHubURL: u.hub.URL, DownloadsURLs: urls,
	})
}

// get returns an asset's bytes, and whether they matched a published digest.
func (u *upstream) get(tag, asset string) (string, error) {
	name := tk.Name(u.source.Name + "/" + tag + "/" + asset)
	d, err := u.origins.Open(u.Context(), origin.Want{Source: u.source, Name: name})
	if err != nil {
		return "", err
	}
	defer d.Close()
	data := tk.Must(io.ReadAll(d))
	verified, err := d.Check(verify.Bytes(data).Digest, artifact.Digest{})
	if verified {
		return string(data) + ", verified", err
	}
	return string(data), err
}

func (u *upstream) gets(tag, asset, want string) {
	u.Helper()
	got, err := u.get(tag, asset)
	tk.OK(u, err)
	tk.Equal(u, tag+" "+asset, got, want)
}

func (u *upstream) fails(tag, asset string, kind error, words ...string) {
	u.Helper()
	_, err := u.get(tag, asset)
	tk.Is(u, err, kind, words...)
}

var linux = platform.Platform{OS: "linux", Arch: "amd64"}

const vpc = "pulumi-vpc_linux_amd64.gz"

// refused is an outage that is not tried again.
const refused = http.StatusForbidden

func TestEveryLayoutOnBothHosts(t *testing.T) {
	for _, paths := range [][2]string{
		{"pulumi/vpc_linux_arm64.gz", "terraform/vpc.zip"},
		{"pulumi/vpc/v1alpha1_linux_arm64.gz", "terraform/vpc/v1alpha1.zip"},
		{"pulumi/vpc/linux_arm64.gz", "terraform/vpc/module.zip"},
	} {
		u := newUpstream(t)
		for tag, host := range map[string]*fakehub.Downloads{"v0.5.0": u.retired, "v0.6.0": u.current} {
			host.Put("/releases/"+tag+"/modules/"+paths[0], []byte("binary"))
			host.Put("/releases/"+tag+"/modules/"+paths[1], []byte("module"))
			host.Put("/releases/"+tag+"/content/presets.zip", []byte("presets"))
			u.gets(tag, "pulumi-vpc_linux_arm64.gz", "binary")
			u.gets(tag, "terraform-vpc.zip", "module")
			u.gets(tag, "content~presets.zip", "presets")
		}
	}
}

func TestAReleasesHomeIsRemembered(t *testing.T) {
	u := newUpstream(t)
	u.retired.Put("/releases/v0.3.2/modules/pulumi/vpc_linux_amd64.gz", []byte("vpc"))
	u.retired.Put("/releases/v0.3.2/modules/pulumi/dns_linux_amd64.gz", []byte("dns"))
	u.gets("v0.3.2", vpc, "vpc")
	u.current.Requests()
	u.retired.Requests()
	u.gets("v0.3.2", "pulumi-dns_linux_amd64.gz", "dns")
	requests := append(u.current.Requests(), u.retired.Requests()...)
	tk.Equal(t, "requests", fmt.Sprint(requests), "[/releases/v0.3.2/modules/pulumi/dns_linux_amd64.gz]")
}

func TestModulesAreHeldToTheManifest(t *testing.T) {
	for format, finish := range map[string]func(*fakehub.Downloads){
		"1": func(d *fakehub.Downloads) { d.FinishInFormat1("v0.6.0") },
		"2": func(d *fakehub.Downloads) { d.Finish("v0.6.0", "pulumi") },
	} {
		t.Run(format, func(t *testing.T) {
			u := newUpstream(t)
			path := u.current.PutBinary("v0.6.0", "vpc", linux, []byte("sound"))
			finish(u.current)
			u.gets("v0.6.0", vpc, "sound, verified")

			u.current.Put(path, []byte("swapped"))
			u.fails("v0.6.0", vpc, artifact.ErrCorrupt, "but the origin lists")

			u.current.PutBinary("v0.6.0", "stray", linux, []byte("not in the release"))
			u.fails("v0.6.0", "pulumi-stray_linux_amd64.gz", artifact.ErrAbsent)

			u.current.Delete(path)
			u.hub.Put(tk.Name(contract.CurrentSource+"/v0.6.0/"+vpc), []byte("unchecked"))
			u.fails("v0.6.0", vpc, artifact.ErrUnavailable, "no known layout")
		})
	}
}

func TestAManifestThatCannotBeUsedStopsTheDownload(t *testing.T) {
	u := newUpstream(t)
	u.current.PutBinary("v0.6.0", "vpc", linux, []byte("binary"))
	u.retired.PutBinary("v0.6.0", "vpc", linux, []byte("binary"))
	u.current.Put("/releases/v0.6.0/modules/pulumi/manifest.json", []byte(`{"formatVersion": 3}`))
	u.fails("v0.6.0", vpc, artifact.ErrRefused, "format 3", "URL template")
}

func TestATemplateIsHeldToTheManifestToo(t *testing.T) {
	u := newUpstream(t)
	u.current.Delete(u.current.PublishComponent("v0.7.0", "vpc", []byte("sound")))
	u.source.Origins = []string{u.current.URL + "/next/{tag}/{kind}/{os}/{arch}", source.Downloads}
	asset := tk.Must(componentname.Candidates(u.source.Name, "v0.7.0", "vpc", platform.Host()))[0].Asset()
	u.current.Put("/next/v0.7.0/vpc/"+platform.Host().String(), []byte("sound"))
	u.gets("v0.7.0", asset, "sound, verified")
	u.current.Put("/next/v0.7.0/vpc/"+platform.Host().String(), []byte("swapped"))
	u.fails("v0.7.0", asset, artifact.ErrCorrupt)
}

func TestAnOutageIsNoAbsence(t *testing.T) {
	u := newUpstream(t)
	u.retired.Fail(refused)
	u.fails("v0.6.0", vpc, artifact.ErrUnavailable)

	u.current.PutBinary("v0.6.0", "dns", linux, []byte("dns"))
	u.gets("v0.6.0", "pulumi-dns_linux_amd64.gz", "dns")
	u.fails("v0.6.0", vpc, artifact.ErrAbsent) // the release's own host has spoken

	u.current.Fail(refused)
	u.fails("v0.6.0", vpc, artifact.ErrUnavailable)
}

func TestAnOutageDoesNotLeadToAnUncheckedCopy(t *testing.T) {
	u := newUpstream(t)
	u.retired.PutBinary("v0.6.0", "vpc", linux, []byte("a copy"))
	u.retired.Put("/releases/v0.3.2/modules/pulumi/vpc_linux_amd64.gz", []byte("older than digests"))
	u.current.Fail(refused)
	u.fails("v0.6.0", vpc, artifact.ErrUnavailable)
	u.gets("v0.3.2", vpc, "older than digests")
}

func TestARetiredHostMayBeGone(t *testing.T) {
	u := newUpstream(t)
	u.useHosts(u.current.URL, "http://"+goneHost)
	u.fails("v0.6.0", vpc, artifact.ErrAbsent)
}

func (u *upstream) latest(engine contract.Engine) string {
	u.Helper()
	tag, err := u.origins.Latest(u.Context(), u.source, engine)
	tk.OK(u, err)
	return tag
}

func TestLatestWaitsForItsEngine(t *testing.T) {
	u := newUpstream(t)
	u.current.PublishComponent("v0.6.10", "vpc", []byte("ten"))
	u.current.PublishComponent("v0.6.9", "vpc", []byte("nine, published again"))
	u.current.Announce("v0.6.11")
	u.retired.Fail(refused)
	tk.Equal(t, "with no modules yet", u.latest(contract.Terraform), "v0.6.10")
	u.current.Finish("v0.6.11", "terraform")
	tk.Equal(t, "for Terraform", u.latest(contract.Terraform), "v0.6.11")
	tk.Equal(t, "for Pulumi", u.latest(contract.Pulumi), "v0.6.10")
	last := tk.Must(u.origins.Of(u.source).Releases(t.Context(), contract.Pulumi, 3))
	tk.Equal(t, "the last three", fmt.Sprint(last), "[v0.6.10 v0.6.9]")

	u.current.Put("/definitions/stable/version.txt", []byte("v0.6.9\n"))
	tk.Equal(t, "after a rollback", u.latest(contract.Pulumi), "v0.6.9")
}

func TestLatestBeforeThereWereManifests(t *testing.T) {
	u := newUpstream(t)
	u.retired.Announce("v0.5.25")
	u.retired.Announce("v0.5.26")
	tk.Equal(t, "the latest", u.latest(contract.Pulumi), "v0.5.26")
}

func TestLatestIsNeverAGuess(t *testing.T) {
	u := newUpstream(t)
	u.retired.Announce("v0.5.26")
	u.current.Announce("v0.6.0")
	u.current.Finish("v0.6.0", "terraform")
	_, err := u.origins.Latest(t.Context(), u.source, contract.Pulumi)
	tk.Is(t, err, artifact.ErrAbsent, "finished publishing")

	u.current.Announce("v0.6.31")
	u.current.Delete("/definitions/releases/index.json")
	u.retired.Delete("/definitions/releases/index.json")
	_, err = u.origins.Latest(t.Context(), u.source, contract.Pulumi)
	tk.Is(t, err, artifact.ErrAbsent, "finished publishing")

	u.current.Fail(refused)
	u.hub.Put(tk.Name(contract.CurrentSource+"/v0.6.0/version.txt"), []byte("v0.6.0"))
	_, err = u.origins.Latest(t.Context(), u.source, contract.Pulumi)
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestLatestFromGitHubWaitsToo(t *testing.T) {
	u := newUpstream(t)
	for _, tag := range []string{"v0.6.0", "v0.6.1"} {
		u.hub.Put(tk.Name(contract.CurrentSource+"/"+tag+"/version.txt"), []byte(tag))
	}
	u.current.Finish("v0.6.0", "pulumi")
	tk.Equal(t, "the latest", u.latest(contract.Pulumi), "v0.6.0")
}

func TestAListingSaysWhatItLacks(t *testing.T) {
	u := newUpstream(t)
	list := func() string {
		listing := tk.Must(u.origins.List(t.Context(), u.source, "v0.6.0"))
		return fmt.Sprint(listing.Names(), " lacks ", listing.Unlisted)
	}
	u.hub.Put(tk.Name(contract.CurrentSource+"/v0.6.0/version.txt"), []byte("v0.6.0"))
	u.current.PutModule("v0.6.0", "vpc", []byte("module"))
	u.current.PutBinary("v0.6.0", "vpc", linux, []byte("binary"))
	tk.Equal(t, "at first", list(), "[version.txt] lacks [pulumi terraform]")
	u.current.Finish("v0.6.0", "terraform")
	tk.Equal(t, "some minutes later", list(), "[terraform-vpc.zip] lacks [pulumi]")
	u.current.Finish("v0.6.0", "pulumi")
	tk.Equal(t, "at last", list(), "["+vpc+" terraform-vpc.zip] lacks []")

	u.current.Fail(refused)
	_, err := u.origins.List(t.Context(), u.source, "v0.6.0")
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestANewNamesReleasesStayOutOfTheOld(t *testing.T) {
	u := newUpstream(t)
	u.source = source.NewSet().Get(contract.FirstSource)
	u.hub.Rename(contract.FirstSource, contract.CurrentSource)
	for _, tag := range []string{"v0.3.2", "v0.6.30"} {
		u.hub.Put(tk.Name(contract.CurrentSource+"/"+tag+"/"+vpc), []byte("of the new name"))
		u.fails(tag, vpc, artifact.ErrAbsent)
		_, err := u.origins.List(t.Context(), u.source, tag)
		tk.Is(t, err, artifact.ErrAbsent, "renamed")
	}
	u.fails("v0.3.2", vpc, artifact.ErrAbsent, "renamed", "--source plantonhq/planton")
	_, err := u.origins.Latest(t.Context(), u.source, contract.Pulumi)
	tk.Is(t, err, artifact.ErrAbsent, "renamed", "--source plantonhq/planton")

	u.hub.Put(tk.Name(contract.CurrentSource+"/v0.3.26/"+vpc), []byte("of the old name"))
	u.hub.Backdate(contract.CurrentSource, "v0.3.26", time.Date(2026, time.January, 18, 0, 0, 0, 0, time.UTC))
	u.gets("v0.3.26", vpc, "of the old name")
	calls := u.hub.APICalls()
	u.gets("v0.3.26", vpc, "of the old name")
	tk.Equal(t, "API calls for a further download", u.hub.APICalls()-calls, 0)
	tk.Equal(t, "the latest of the old name", u.latest(contract.Pulumi), "v0.3.26")
}

func TestOtherRenamedRepositories(t *testing.T) {
	u := newUpstream(t)
	u.hub.Rename("acme/old", "acme/new")
	u.hub.Put(tk.Name("acme/new/v1.0.0/"+vpc), []byte("binary"))
	u.source = source.Source{Name: "acme/old"}
	tk.Equal(t, "the latest of a plugin", u.latest(contract.Pulumi), "v1.0.0")

	u.source.Domain = "acme.example"
	u.gets("v1.0.0", vpc, "binary")
	_, err := u.origins.Latest(t.Context(), u.source, contract.Pulumi)
	tk.Is(t, err, artifact.ErrAbsent, "acme/old has been renamed")
}
