package web_test

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

var admin = wire.Caller{Name: "admin", Scope: wire.Admin}

type page func(context.Context, web.Visit) ([]byte, error)

func newSite(t *testing.T) (*testrig.Rig, *web.Site) {
	r := testrig.New(t, "allow: [acme/*]")
	return r, web.New(web.Options{
		Catalog: r.Catalog, Blobs: r.Blobs, Policy: r.Policy, Ingest: r.Ingest, Derive: r.Derive, Metrics: r.Metrics,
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

func lacks(t *testing.T, text, word string) {
	t.Helper()
	if strings.Contains(text, word) {
		t.Errorf("%q should not be in:\n%s", word, text)
	}
}

func holdComponent(r *testrig.Rig, release, component, on string) {
	r.Hold(release+"/pulumi-"+component+"_"+on+".gz", fakehub.Gzip([]byte(release+component+on)))
}

func TestTheOverviewDrawsTheTotals(t *testing.T) {
	r, site := newSite(t)
	r.Metrics.Record()
	r.Metrics.Hits.Add(3)
	r.Metrics.Misses.Add(1)
	tk.Contains(t, read(t, site.Overview, ""), "75.0%", "0.0,58.0 300.0,16.0")
}

func TestOnlyAnAdminSeesBlocks(t *testing.T) {
	r, site := newSite(t)
	r.Decide(wire.Event{Kind: wire.Block, Subject: "acme/tools/v1/a", Reason: "<it bites>"})
	tk.Contains(t, tk.Must(visit(t, site.Overview, admin, "")), "&lt;it bites&gt;")
	lacks(t, read(t, site.Overview, ""), "it bites")
}

func TestAChangedNameIsShownUntilItIsApproved(t *testing.T) {
	r, site := newSite(t)
	const name = "acme/tools/v1/replaced"
	first := r.Hold(name, []byte("first"))
	r.Hold(name, []byte("second"))
	tk.Contains(t, read(t, site.Overview, ""), name)
	r.Decide(wire.Event{Kind: wire.Approve, Subject: name, Value: first.Content.Digest.String()})
	lacks(t, read(t, site.Overview, ""), name)
}

func TestNoPageShowsWhatTheCallerMayNotRead(t *testing.T) {
	r, site := newSite(t)
	holdComponent(r, "other/hidden/v1.0.0", "secretkind", "linux_amd64")
	lacks(t, read(t, site.Overview, ""), "hidden")
	lacks(t, read(t, site.Backstage, ""), "secretkind")
	lacks(t, read(t, site.Browse, ""), "hidden")
	lacks(t, read(t, site.Browse, "source=other/hidden"), "v1.0.0")
	lacks(t, read(t, site.Browse, "source=other/hidden&tag=v1.0.0"), "secretkind")
	lacks(t, read(t, site.Browse, "q=secret"), "secretkind")
	_, err := visit(t, site.Component, auth.Anonymous, "source=other/hidden&tag=v1.0.0&name=secretkind")
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestEachSourceIsListedOnceAndInOrder(t *testing.T) {
	r, site := newSite(t)
	for _, release := range []string{"acme/b/v1", "acme/a/v1", "acme/a/v2"} {
		r.Hold(release+"/file", []byte("a"))
	}
	got := regexp.MustCompile(`acme/\w`).FindAllString(read(t, site.Browse, ""), -1)
	tk.Equal(t, "sources", fmt.Sprint(got), "[acme/a acme/b]")
}

func TestASearchFindsTheNewestThatIsNotBlocked(t *testing.T) {
	r, site := newSite(t)
	for _, tag := range []string{"v1.9.0", "v1.10.0", "v1.11.0"} {
		holdComponent(r, "acme/tools/"+tag, "cronjob", "linux_amd64")
	}
	r.Decide(wire.Event{Kind: wire.Block, Subject: "acme/tools/v1.11.0/pulumi-cronjob_linux_amd64.gz"})
	got := regexp.MustCompile(`v1\.\d+\.0`).FindAllString(read(t, site.Browse, "q=CronJob"), -1)
	tk.Equal(t, "tags", fmt.Sprint(slices.Compact(got)), "[v1.10.0]")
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
