package holdings_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
)

type rig struct{ *testrig.Rig }

func newRig(t *testing.T, config string) rig { return rig{testrig.New(t, "allow: [acme/*]\n"+config)} }

func (r rig) as(caller wire.Caller) holdings.View {
	return holdings.View{Catalog: r.Catalog, Policy: r.Policy, Caller: caller}
}

func (r rig) component(tag, kind string, modules ...string) artifact.Record {
	program := fakehub.GoProgram("acme.example/"+kind+tag, modules...)
	return r.Hold("acme/kinds/"+tag+"/pulumi-"+kind+"_linux_amd64.gz", fakehub.Gzip(program))
}

func (r rig) try(caller wire.Caller, text string) (holdings.Found, error) {
	return r.as(caller).Search(r.T.Context(), holdings.Search{Text: text, Modules: r.Derive.ModulesOf})
}

func (r rig) finds(caller wire.Caller, text, want string) holdings.Found {
	r.T.Helper()
	found := tk.Must(r.try(caller, text))
	tk.Equal(r.T, "the results for "+text, titles(found), want)
	return found
}

func titles(found holdings.Found) string {
	var all []string
	for _, item := range found.Items {
		all = append(all, item.Title+"@"+item.Version())
	}
	return strings.Join(all, " ")
}

func TestEveryWordMustMatch(t *testing.T) {
	r := newRig(t, "")
	old := r.component("v0.3.2", "cronjob", "golang.org/x/net@v0.20.0")
	r.component("v0.3.26", "cronjob", "golang.org/x/net@v0.30.0")
	r.component("v0.3.9", "cronjobset", "golang.org/x/text@v0.1.0")
	r.component("v0.4.0", "acronjobs")
	link := "https://github.com/acme/kinds/releases/download/v0.3.2/" + old.Name.Asset()
	for text, want := range map[string]string{
		"Cron-Job":                       "cronjob@v0.3.26 cronjob@v0.3.2 acronjobs@v0.4.0 cronjobset@v0.3.9",
		"cronjob v0.3.2":                 "cronjob@v0.3.2",
		"0.3 linux/amd64 set":            "cronjobset@v0.3.9",
		"cronjob darwin":                 "",
		old.Name.String():                "cronjob@v0.3.2",
		old.Name.Asset():                 "cronjob@v0.3.26 cronjob@v0.3.2",
		link:                             "cronjob@v0.3.2",
		link + "?download=1":             "cronjob@v0.3.2",
		old.Content.Digest.Hex()[:8]:     "cronjob@v0.3.2",
		old.Original.Digest.String():     "cronjob@v0.3.2",
		"golang.org/x/net":               "cronjob@v0.3.26 cronjob@v0.3.2",
		"golang.org/x/net@>=v0.23.0":     "cronjob@v0.3.26",
		"golang.org/x/net v0.20.0":       "cronjob@v0.3.2",
		"golang.org/x/net v0.3.26":       "cronjob@v0.3.26",
		"golang.org/x/net/http2":         "cronjob@v0.3.26 cronjob@v0.3.2",
		"x/text":                         "cronjobset@v0.3.9",
		"stdlib@ < 1.27 set":             "cronjobset@v0.3.9",
		"stdlib @ <1.27 set":             "cronjobset@v0.3.9",
		"stdlib@<1.27 set":               "cronjobset@v0.3.9",
		"golang.org/x/net@v9.0.0":        "",
		"golang.org/x/net golang.org/x/": "",
	} {
		r.finds(auth.Anonymous, text, want)
	}
	near := r.finds(auth.Anonymous, "golang.org/x", "").NearModules
	tk.Equal(t, "the modules", fmt.Sprint(near), "[golang.org/x/net golang.org/x/text]")
	byOriginal := r.finds(auth.Anonymous, old.Original.Digest.Hex(), "cronjob@v0.3.2")
	tk.Equal(t, "the content", byOriginal.Digest, old.Content.Digest)
	_, err := r.try(auth.Anonymous, "golang.org/x/net@<soon")
	tk.Is(t, err, fault.ErrInvalid, "a version or a bound")
}

func TestASearchSaysWhatItCouldNotRead(t *testing.T) {
	r := newRig(t, "")
	r.component("v1.0.0", "cronjob")
	allLost := func(context.Context, []artifact.Record) (map[artifact.Digest]gobin.Info, error) { return nil, nil }
	search := holdings.Search{Text: "golang.org/x/net", Modules: allLost}
	tk.Equal(t, "unread", tk.Must(r.as(auth.Anonymous).Search(t.Context(), search)).Unread, 1)
}

func TestWhoSeesWhatIsRefused(t *testing.T) {
	r := newRig(t, "rules: [{name: no, action: deny, asset: '*denied*'}]")
	r.component("v1.0.0", "denied")
	r.Hold("other/hidden/v1.0.0/unlisted", []byte("a"))
	blocked := r.component("v1.0.0", "blocked")
	r.Decide(wire.Event{Kind: wire.Block, Subject: blocked.Original.Digest.String(), Reason: "it bites"})

	found := r.finds(auth.Anonymous, "v1.0.0", "blocked@v1.0.0")
	tk.Equal(t, "the reason", found.Items[0].Block.Reason, "it bites")
	r.finds(wire.Caller{Name: "admin", Scope: wire.Admin}, "v1.0.0", "blocked@v1.0.0 denied@v1.0.0 unlisted@v1.0.0")
	_, err := r.as(auth.Anonymous).Source("other/hidden")
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestABlockDoesNotShowASourceBeyondATokensReach(t *testing.T) {
	r := newRig(t, "require-token: true")
	r.Decide(wire.Event{Kind: wire.Block, Subject: r.component("v1.0.0", "blocked").Name.String()})
	r.finds(wire.Caller{Name: "token:other", Scope: wire.Admin, Sources: []string{"other/*"}}, "blocked", "")
}

func TestAReleaseIsListedForAnyNameThatARuleAllows(t *testing.T) {
	r := newRig(t, "rules: [{name: no, action: deny, asset: 'a*'}]")
	for i := range 10 {
		r.Hold(fmt.Sprint("acme/kinds/v1/a", i), []byte("a"))
	}
	tk.Equal(t, "sources", len(tk.Must(r.as(auth.Anonymous).Sources())), 0)
	r.Hold("acme/kinds/v1/b", []byte("b"))
	tk.Equal(t, "sources", len(tk.Must(r.as(auth.Anonymous).Sources())), 1)
}

func TestASearchKeepsOnlyTheBestAndCountsTheRest(t *testing.T) {
	r := newRig(t, "")
	for _, tag := range []string{"v1.8.0", "v1.9.0", "v1.10.0"} {
		r.component(tag, "job")
		r.component(tag, "jobset")
	}
	found := tk.Must(r.as(auth.Anonymous).Search(t.Context(), holdings.Search{Text: "job", Limit: 2}))
	tk.Equal(t, "the best", titles(found), "job@v1.10.0 job@v1.9.0")
	tk.Equal(t, "the total", found.Total, 6)
}

func TestModulesAreReadOneReleaseAtATime(t *testing.T) {
	r := newRig(t, "")
	for _, tag := range []string{"v1.0.0", "v2.0.0"} {
		r.component(tag, "job", "golang.org/x/net@v0.20.0")
		r.component(tag, "site")
	}
	var batches []int
	modules := func(ctx context.Context, records []artifact.Record) (map[artifact.Digest]gobin.Info, error) {
		batches = append(batches, len(records))
		return r.Derive.ModulesOf(ctx, records)
	}
	search := holdings.Search{Text: "golang.org/x/net", Modules: modules}
	found := tk.Must(r.as(auth.Anonymous).Search(t.Context(), search))
	tk.Equal(t, "the results", titles(found), "job@v2.0.0 job@v1.0.0")
	tk.Equal(t, "the batches", fmt.Sprint(batches), "[2 2]")
}

func TestALinkToADownloadHostFindsItsAsset(t *testing.T) {
	r := newRig(t, "")
	r.component("v0.6.1", "site")
	r.component("v0.6.10", "site")
	module := fakehub.NewArchive("acme/kinds/v0.6.10/terraform-job.zip", map[string][]byte{"main.tf": []byte("#")})
	r.Hold("acme/kinds/v0.6.10/terraform-job.zip", module.Data)
	for path, want := range map[string]string{
		"v0.6.10/modules/pulumi/site/linux_amd64.gz":  "site@v0.6.10",
		"v0.6.1/modules/pulumi/site_linux_amd64.gz":   "site@v0.6.1",
		"v0.6.10/modules/terraform/job/module.zip?a":  "job@v0.6.10",
		"v0.6.10/modules/pulumi/site/darwin_arm64.gz": "",
	} {
		r.finds(auth.Anonymous, "https://downloads.example/releases/"+path, want)
	}
}

func TestBoundsMayHaveSpaces(t *testing.T) {
	r := newRig(t, "")
	r.component("v1.0.0", "job", "golang.org/x/net@v0.20.0")
	r.component("v2.0.0", "job", "golang.org/x/net@v0.30.0")
	for _, bounds := range []string{">=v0.1.0, <v0.25.0", ">= v0.1.0 , < v0.25.0 job", ">=v0.1.0 <v0.25.0"} {
		r.finds(auth.Anonymous, "golang.org/x/net@"+bounds, "job@v1.0.0")
	}
}
