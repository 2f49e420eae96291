package web_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

var admin = wire.Caller{Name: "admin", Scope: wire.Admin}

type page func(context.Context, web.Visit) ([]byte, error)

// someJobs stands for the runner of jobs.
type someJobs []wire.JobStatus

func (j someJobs) IsScheduled(string) bool { return true }

func (j someJobs) Latest() []wire.JobStatus { return j }

func (j someJobs) List(context.Context) ([]wire.JobStatus, error) { return j, nil }

func newSite(t *testing.T, jobs ...wire.JobStatus) (*testrig.Rig, *web.Site) {
	r := testrig.New(t, "allow: [acme/*]")
	return r, web.New(web.Options{
		Catalog: r.Catalog, Blobs: r.Blobs, Policy: r.Policy, Ingest: r.Ingest, Derive: r.Derive, Metrics: r.Metrics,
		Trees: r.Trees, Activity: r.Activity,
		Health: health.New(health.Options{
			Origins: r.Ingest.Origins(), Blobs: r.Blobs, Catalog: r.Catalog, Activity: r.Activity, Group: r.Group,
			Jobs: someJobs(jobs),
		}),
	})
}

func visit(t *testing.T, render page, caller wire.Caller, query string) (string, error) {
	v := web.Visit{Caller: caller, Query: tk.Must(url.ParseQuery(query)), Base: "https://mirror.example"}
	body, err := render(t.Context(), v)
	return string(body), err
}

func read(t *testing.T, render page, query string) string {
	return tk.Must(visit(t, render, auth.Anonymous, query))
}

func holdComponent(r *testrig.Rig, release, component, on string) {
	r.Hold(release+"/pulumi-"+component+"_"+on+".gz", fakehub.Gzip([]byte(release+component+on)))
}

func TestTheOverviewDrawsTheTotals(t *testing.T) {
	r, site := newSite(t)
	r.Metrics.Record()
	r.Metrics.Hits.Add(3)
	r.Metrics.Misses.Add(1)
	tk.Contains(t, read(t, site.Overview, ""), "75%", "of 4 downloads", "0.0,58.0 300.0,16.0")
}

func TestOnlyAnAdminSeesWhatAJobIsAbout(t *testing.T) {
	progress := wire.Progress{Step: "fetching acme/hidden", Done: 1200, Total: 4200}
	failure := wire.Error{Code: "origin", Message: "files.hidden.example is away"}
	_, site := newSite(t,
		wire.JobStatus{ID: "1", Kind: "sync", State: wire.JobRunning, Progress: progress},
		wire.JobStatus{ID: "2", Kind: "verify", State: wire.JobFailed, Error: failure})
	tk.Contains(t, read(t, site.Overview, ""), `<progress value="1200" max="4200">`, "A verify has failed")
	tk.Lacks(t, read(t, site.Overview, ""), "/hidden", ".hidden")
	tk.Contains(t, tk.Must(visit(t, site.Overview, admin, "")), "acme/hidden", "files.hidden.example")
}

func TestOnlyAnAdminSeesBlocks(t *testing.T) {
	r, site := newSite(t)
	r.Decide(wire.Event{Kind: wire.Block, Subject: "acme/tools/v1/a", Reason: "<it bites>"})
	tk.Contains(t, tk.Must(visit(t, site.Overview, admin, "")), "&lt;it bites&gt;")
	tk.Lacks(t, read(t, site.Overview, ""), "it bites")
}

func TestABlockedReleaseIsMarkedWhereverItIsListed(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "acme/tools/v1", "cronjob", "linux_amd64")
	holdComponent(r, "acme/tools/v1", "cronjob", "linux_arm64")
	r.Decide(wire.Event{Kind: wire.Block, Subject: "acme/tools/v1", Reason: "it bites", Actor: "token:ann"})
	tk.Contains(t, read(t, site.Overview, ""), ">blocked<")
	tk.Contains(t, read(t, site.Browse, "source=acme/tools&tag=v1"), "Blocked: v1")
	const query = "source=acme/tools&tag=v1&name=cronjob"
	tk.Equal(t, "notices", strings.Count(read(t, site.Component, query), "<h3>Blocked"), 1)
	tk.Lacks(t, read(t, site.Component, query), "token:ann")
	tk.Contains(t, tk.Must(visit(t, site.Component, admin, query)), "token:ann", "unblock acme/tools/v1")
}

func TestAChangedNameIsShownUntilItIsApproved(t *testing.T) {
	r, site := newSite(t)
	const name = "acme/tools/v1/replaced"
	first := r.Hold(name, []byte("first"))
	r.Hold(name, []byte("second"))
	tk.Contains(t, read(t, site.Overview, ""), name)
	r.Decide(wire.Event{Kind: wire.Approve, Subject: name, Value: first.Content.Digest.String()})
	tk.Lacks(t, read(t, site.Overview, ""), name)
}

func TestNoPageShowsWhatTheCallerMayNotRead(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "other/hidden/v1.0.0", "secretkind", "linux_amd64")
	tk.Lacks(t, read(t, site.Overview, ""), "/hidden", ".hidden")
	tk.Lacks(t, read(t, site.Backstage, ""), "secretkind")
	tk.Lacks(t, read(t, site.Browse, ""), "hidden")
	tk.Lacks(t, read(t, site.Browse, "source=other/hidden"), "v1.0.0")
	tk.Lacks(t, read(t, site.Browse, "source=other/hidden&tag=v1.0.0"), "secretkind")
	tk.Lacks(t, read(t, site.Browse, "q=secret"), "secretkind")
	_, unlisted := visit(t, site.Asset, auth.Anonymous, "name=other/hidden/v1.0.0/pulumi-secretkind_linux_amd64.gz")
	tk.Is(t, unlisted, artifact.ErrAbsent)
	_, err := visit(t, site.Component, auth.Anonymous, "source=other/hidden&tag=v1.0.0&name=secretkind")
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestEachSourceIsListedOnceAndInOrder(t *testing.T) {
	r, site := newSite(t)
	for _, release := range []string{"acme/b/v1", "acme/a/v1", "acme/a/v2"} {
		r.Hold(release+"/file", []byte("a"))
	}
	got := regexp.MustCompile(`acme/\w\b`).FindAllString(read(t, site.Browse, ""), -1)
	tk.Equal(t, "sources", fmt.Sprint(got), "[acme/a acme/b]")
}

func TestTheFeedHasTheNewestThatIsNotBlocked(t *testing.T) {
	r, site := newSite(t)
	for _, tag := range []string{"v1.9.0", "v1.10.0", "v1.11.0"} {
		holdComponent(r, "acme/tools/"+tag, "cronjob", "linux_amd64")
	}
	r.Decide(wire.Event{Kind: wire.Block, Subject: "acme/tools/v1.11.0/pulumi-cronjob_linux_amd64.gz"})
	tk.Contains(t, read(t, site.Backstage, ""), "version: v1.10.0")
}

func TestAReleaseIsPagedByNumberOrAfterAName(t *testing.T) {
	r, site := newSite(t)
	for i := range 101 {
		r.Hold(fmt.Sprintf("acme/tools/v1/file%03d", i), []byte("a"))
	}
	for _, query := range []string{"page=2", "page=99", "after=acme/tools/v1/file099"} {
		page := read(t, site.Browse, "source=acme/tools&tag=v1&"+query)
		tk.Contains(t, page, "file100")
		tk.Lacks(t, page, "file098")
	}
	tk.Contains(t, read(t, site.Browse, "source=acme/tools&tag=v1&page=x&after=x"), "file000", "1–100 of 101")
}

func TestThePageSaysWhyItHasNoFields(t *testing.T) {
	const noSchema = "No protobuf schema"
	r, site := newSite(t)
	program := fakehub.Gzip(generation.Current.Embed(tk.Data(1, 100)))
	r.Hold("acme/tools/v1/pulumi-other_linux_amd64.gz", program)
	r.Hold("acme/tools/v1/pulumi-localsite_linux_amd64.gz", program)
	holdComponent(r, "acme/tools/v1", "plain", "linux_amd64")
	tk.Contains(t, read(t, site.Component, "source=acme/tools&tag=v1&name=plain"), noSchema)
	tk.Contains(t, read(t, site.Component, "source=acme/tools&tag=v1&name=other"), "the program takes LocalSite")
	tk.Contains(t, read(t, site.Component, "source=acme/tools&tag=v1&name=LocalSite"), "maxAge")

	const name, query = "acme/tools/v2/pulumi-localsite_linux_amd64.gz", "source=acme/tools&tag=v2&name=localsite"
	next := fakehub.Gzip(generation.Current.Embed(tk.Data(2, 100)))
	collected := r.Hold(name, next)
	tk.OK(t, r.Blobs.Delete(t.Context(), blobs.OriginalOf(collected)))
	for _, cached := range tk.Must(filepath.Glob(filepath.Join(r.Config.DataDir, "cache", "*"))) {
		tk.OK(t, os.Remove(cached))
	}
	tk.Contains(t, read(t, site.Asset, "name="+name), "no longer in the store")
	page := read(t, site.Component, query)
	tk.Contains(t, page, "no longer in the store")
	tk.Lacks(t, page, noSchema, "no known provider")

	r.Hold("acme/tools/v2/descriptors-localsite.binpb", generation.Described("A site."))
	tk.Contains(t, read(t, site.Component, query), "maxAge")
}

func TestCommandsSayWhenTheyAreForAnotherPlatform(t *testing.T) {
	r, site := newSite(t)
	for _, on := range []string{"darwin_amd64", "linux_amd64", "linux_arm64"} {
		holdComponent(r, "acme/tools/v1", "cronjob", on)
	}
	const query = "source=acme/tools&tag=v1&name=cronjob&platform="
	tk.Lacks(t, read(t, site.Component, query+"linux/arm64"), "serves no binary", "--platform linux/amd64")
	tk.Contains(t, read(t, site.Component, query+"windows/amd64"), "no binary for windows", "--platform linux/amd64")
}

func TestABlockOnAFileIsShownOnItsArchive(t *testing.T) {
	r, site := newSite(t)
	const name = "acme/tools/v1.0.0/tool-v1.0.0-linux-amd64.tar.gz"
	archive := fakehub.NewArchive(name, map[string][]byte{"tool": []byte("a")})
	r.Hold(name, archive.Data)
	r.Decide(wire.Event{Kind: wire.Block, Subject: archive.File("tool").Digest.String(), Reason: "it bites"})
	page := read(t, site.Asset, "name="+name)
	tk.Contains(t, page, "for its file tool", "it bites")
	tk.Lacks(t, page, "curl")
}

func TestAComponentsPageHasItsPlatformsAndCommands(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "acme/tools/v1.0.0", "cronjob", "linux_amd64")
	holdComponent(r, "acme/tools/v1.0.0", "cronjob", "darwin_arm64")
	tk.Contains(t, read(t, site.Component, "source=acme/tools&tag=v1.0.0&name=cronjob"), "amd64", "arm64",
		"planton fetch cronjob --source acme/tools --module-version v1.0.0",
		"https://mirror.example/acme/tools/releases/download/v1.0.0/")
	_, err := visit(t, site.Component, auth.Anonymous, "name=cronjob")
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestTheFeedHasOneEntityForEachComponent(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "acme/tools/v1.0.0", "cronjob", "linux_amd64")
	holdComponent(r, "acme/tools/v1.0.0", "cronjob", "darwin_arm64")
	r.Hold("acme/tools/v1.0.0/notes.txt", []byte("notes"))
	feed := read(t, site.Backstage, "owner=team")
	tk.Equal(t, "entities", strings.Count(feed, "---\n"), 1)
	tk.Contains(t, feed, "name: cronjob", "namespace: acme-tools", "owner: team")
}

func TestALongNameIsCutToFitBackstage(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "acme/"+strings.Repeat("long", 20)+"/v1.0.0", "cronjob", "linux_amd64")
	namespace := regexp.MustCompile(`namespace: (\S+)`).FindStringSubmatch(read(t, site.Backstage, ""))[1]
	tk.Equal(t, "the length of "+namespace, len(namespace), 63)
}

func TestTheSettingsNameThisMirror(t *testing.T) {
	_, site := newSite(t)
	tk.Contains(t, read(t, site.Connect, ""),
		"PLANTON_MIRROR=", "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", "https://mirror.example/releases/")
}

func TestTheFormTellsARefusalAndHidesAnOutage(t *testing.T) {
	_, site := newSite(t)
	formAfter := func(problem error) string {
		return string(tk.Must(site.SignIn(web.Visit{Caller: auth.Anonymous}, web.SignIn{Problem: problem})))
	}
	tk.Contains(t, formAfter(fault.Refused("no oidc rule accepts ann")), "No oidc rule accepts ann")
	outage := formAfter(fault.Unavailable("bucket.example is away"))
	tk.Contains(t, outage, "cannot check tokens")
	tk.Lacks(t, outage, "bucket.example")
}

func TestAnyPlatformsSchemaWillDo(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "acme/tools/v1", "localsite", "darwin_arm64")
	r.Hold("acme/tools/v1/pulumi-localsite_linux_amd64.gz", fakehub.Gzip(generation.Current.Embed(tk.Data(1, 100))))
	holdComponent(r, "acme/tools/v1", "localsite", "linux_arm64")
	page := read(t, site.Component, "source=acme/tools&tag=v1&name=localsite")
	tk.Contains(t, page, "maxAge")
	tk.Lacks(t, page, "No protobuf schema")
}
