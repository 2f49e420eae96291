package mirror

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func componentPage(tag, name string) string {
	return "/component?" + url.Values{"source": {source.Default}, "tag": {tag}, "name": {name}}.Encode()
}

func TestTheOverviewTellsTheTruth(t *testing.T) {
	r := start(t, nil)
	b := r.browser()
	tk.Contains(t, b.open("/"), "Nothing is mirrored yet", "No download yet", "planton fetch")
	b.inspect("empty")

	var items []item
	for i, tag := range []string{"v0.3.9", "v0.3.26", "v0.3.10"} {
		items = append(items, r.publish(tag+"/cronjob", tk.Data(uint64(i), 1000)))
		r.want(200, items[i].download())
	}
	b.open("/")
	tk.Equal(t, "the hit rate of three misses", b.text("figure strong"), "0%")
	tk.Equal(t, "the releases", fmt.Sprint(b.all("#releases .name")), "[v0.3.26 v0.3.10 v0.3.9]")
	tk.Equal(t, "areas that are well", len(b.all(".health .well")), 4)
	r.want(200, items[0].download())
	b.open("/")
	tk.Equal(t, "the hit rate after a hit", b.text("figure strong"), "25%")

	away := func(store.Call, func() error) error { return fault.Unavailable("dial bucket.internal: refused") }
	r.fault.Store(&away)
	tk.Eventually(t, "the store is said to be away", func() bool {
		b.open("/")
		return strings.Contains(b.text("#health-store"), "cannot be reached")
	})
	tk.Lacks(t, b.text("body"), "bucket.internal")
	tk.Lacks(t, b.open(r.publish("v1.0.0/new", tk.Data(9, 100)).download()), "bucket.internal")
	tk.Equal(t, "the status", b.status, 503)
	b.inspect("unavailable")
	tk.Contains(t, b.signIn(adminToken), "bucket.internal")
	b.inspect("store-away")
	r.fault.Store(nil)
	tk.Eventually(t, "the store is said to be back", func() bool {
		b.open("/")
		return len(b.all("#health-store.well")) == 1
	})
}

func TestJobsAreShownWhileTheyRunAndWhenTheyFail(t *testing.T) {
	r := start(t, nil)
	b := r.browser()
	slow := r.publish("v1.0.0/cronjob", tk.Data(1, 100))
	held, release := context.WithCancel(t.Context())
	defer release()
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
		<-held.Done()
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	order := wire.JobOrder{Kind: "sync", Request: wire.Job{Select: []wire.Selection{{Tags: []string{slow.Tag()}}}}}
	tk.Must(remote.Post[wire.JobStatus](t.Context(), r.remote(), wire.JobsPath, order))
	tk.Eventually(t, "the job is shown", func() bool {
		b.open("/")
		return strings.Contains(b.text("#health-jobs"), "sync is running")
	})
	b.inspect("job-running")
	release()
	b.signIn(adminToken)
	tk.Eventually(t, "the job is shown as failed", func() bool {
		b.open("/")
		return len(b.all("#health-jobs.ill")) == 1
	})
	tk.Contains(t, b.text("#health-jobs"), "A sync has failed", "planton-mirror jobs follow")
	b.inspect("job-failed")
}

func TestAnOfflineMirrorsNextStepIsAnImport(t *testing.T) {
	r := start(t, nil, "offline", "true")
	b := r.browser()
	for _, path := range []string{"/browse", "/browse?q=cronjob", "/browse?source=a/b", "/"} {
		tk.Contains(t, b.open(path), "planton-mirror import")
		tk.Lacks(t, b.text("body"), "planton fetch")
	}
	wanted := r.publish("v1.0.0/cronjob", tk.Data(1, 100))
	tk.Contains(t, b.open(wanted.download()), "the mirror is offline")
	tk.Contains(t, b.signIn(adminToken), "Wanted and not held", wanted.String())
	b.inspect("offline")
	shell := r.terminal("planton-mirror")
	commands := b.all(".command pre")
	shell.paste(commands[len(commands)-1], adminToken)
	tk.Contains(t, string(tk.Must(os.ReadFile(filepath.Join(shell.home, "wants.txt")))), wanted.String())
}

func TestABlockedComponentIsShownAsBlocked(t *testing.T) {
	r := start(t, nil)
	i := r.held("v1.0.0/cronjob", tk.Data(1, 100))
	r.decide(wire.Event{Kind: wire.Block, Subject: i.digest().String(), Reason: "It deletes <volumes>."})
	b := r.browser()
	tk.Contains(t, b.open("/browse?q=cronjob"), "blocked")
	tk.Contains(t, b.follow("cronjob"), "It deletes <volumes>.", "By an operator on ", " UTC")
	tk.Equal(t, "commands", len(b.all(".command")), 0)

	b.follow("Sign in")
	tk.Contains(t, b.submit("#token", adminToken), "It deletes <volumes>.", "By admin on ")
	b.inspect("blocked")
	r.terminal("planton-mirror").paste(b.all(".notice pre")[0], adminToken)
	r.serves(i.download(), i.original)
}

func TestAReplacedAssetCanBeKeptOrAccepted(t *testing.T) {
	r := start(t, nil)
	old, other := map[string]item{}, map[string]item{}
	for _, choice := range []string{"keep", "accept"} {
		old[choice] = r.held("v1.0.0/"+choice, []byte("the first bytes to "+choice))
		other[choice] = r.publish("v1.0.0/"+choice, []byte("other bytes to "+choice))
	}
	tk.Must(r.try("sync", wire.Job{Select: []wire.Selection{{Tags: []string{"v1.0.0"}}}}))
	b := r.browser()
	shell := r.terminal("planton-mirror")
	tk.Contains(t, b.open("/"), old["keep"].digest().String(), other["keep"].digest().String())
	b.inspect("replaced-overview")

	for choice, served := range map[string]item{"keep": old["keep"], "accept": other["accept"]} {
		for _, path := range []string{componentPage("v1.0.0", choice), "/asset?name=" + served.String()} {
			tk.Contains(t, b.open(path), "Replaced at its origin")
			tk.Contains(t, b.text(".contents"), old[choice].digest().String(), other[choice].digest().String())
			tk.Equal(t, "dates", strings.Count(b.text(".contents"), "first seen"), 2)
		}
		b.do(chromedp.Click(chromedp.CSS("." + choice + " summary")))
		b.inspect("replaced-" + choice)
		shell.paste(b.all("." + choice + " pre")[0], adminToken)
		r.serves(served.download(), served.original)
		tk.Contains(t, b.open("/asset?name="+served.String()), "was chosen by an operator")
	}
	tk.Lacks(t, b.open("/"), "Replaced at its origin")
}

func TestSearchingInABrowser(t *testing.T) {
	r := start(t, nil)
	wanted := r.held("v0.3.26/kubernetescronjob", fakehub.GoProgram("a.example/job", "golang.org/x/net@v0.20.0"))
	r.held("v0.3.2/kubernetescronjob", fakehub.GoProgram("a.example/job", "golang.org/x/net@v0.30.0"))
	for i := range 110 {
		r.held(fmt.Sprintf("v0.3.26/aws%03d", i), []byte{byte(i)})
	}
	fetcher := r.token(wire.Caller{Name: "ci-west", Scope: wire.Read}, time.Time{})
	r.want(200, wanted.download(), bearer(fetcher.Token)...)
	b := r.browser()
	b.open("/")
	for _, text := range []string{
		"cronjob v0.3.26", "golang.org/x/net@<v0.23.0", wanted.String(), wanted.digest().Hex()[:8],
		verify.Bytes(wanted.original).Digest.String(),
	} {
		b.search(text)
		tk.Equal(t, "the digests for "+text, fmt.Sprint(b.all(".items code")), "["+wanted.digest().Hex()[:12]+"]")
	}
	tk.Lacks(t, b.text("body"), "ci-west")
	b.follow("Sign in as an admin")
	b.submit("#token", adminToken)
	tk.Contains(t, b.text("#fetches"), "token:ci-west", "127.0.0.1")
	b.inspect("search-digest")

	tk.Contains(t, b.search("x/net"), "These link the Go module golang.org/x/net", "links v0.20.0", "links v0.30.0")
	b.inspect("search-module")
	tk.Contains(t, b.search("<nothing>"), "Results for “<nothing>”", "Nothing matches")
	b.inspect("search-nothing")
	tk.Contains(t, b.search("aws"), "110 found", "1–100 of 110")
	tk.Contains(t, b.follow("Next"), "101–110 of 110", "aws109")
	b.inspect("search-paged")
}

const macintosh = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/17.0 Safari/605.1.15"

const copied = `[...document.querySelectorAll("button")].find(button => button.textContent == "Copied")`

func TestCopiedCommandsWorkInANewShell(t *testing.T) {
	r := start(t, nil, "require-token", "true")
	binaries := map[string]item{}
	for i, on := range []string{"darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64.exe"} {
		name := source.Default + "/v1.0.0/pulumi-localsite_" + on + ".gz"
		binaries[on] = r.publish(name, generation.Current.Embed(tk.Data(uint64(i), 100)))
	}
	own := source.Default + "/v1.0.0/pulumi-localsite_" + runtime.GOOS + "_" + runtime.GOARCH + ".gz"
	binaries["own"] = r.publish(own, tk.Must(os.ReadFile(tk.Build(t, "examples/localsite", "v1.0.0"))))
	for _, i := range binaries {
		r.want(200, i.resolve(), bearer(adminToken)...)
	}
	module := tk.Name(source.Default + "/v1.0.0/terraform-localsite.zip")
	main := tk.Must(os.ReadFile(filepath.Join(tk.Root(), "examples/module/main.tf")))
	r.hub.Put(module, fakehub.Zip(map[string][]byte{"main.tf": main}))
	r.want(200, source.DownloadPath(module), bearer(adminToken)...)

	token := r.token(wire.Caller{Name: "reader", Scope: wire.Read}, time.Time{}).Token
	shell := r.terminal("planton")
	b := r.browser()
	b.signIn(token)
	b.pretend(macintosh)
	page := componentPage("v1.0.0", "localsite")
	tk.Contains(t, b.open(page), "spec.pages[].name", "spec.headers.<key>", "light, dark", "Default 3600",
		"registry.opentofu.org/hashicorp/local")
	tk.Lacks(t, evaluate[string](b, "document.documentElement.outerHTML"), token)
	tk.Equal(t, "the platform", b.text("#pulumi [aria-current]"), "darwin/arm64")
	b.inspect("component")

	tk.WriteFile(t, filepath.Join(shell.home, "localsite.yaml"), b.all("#starter .text pre")[0])
	for _, command := range b.all(".command:not(.text) pre") {
		tk.Lacks(t, shell.paste(command, token), token)
	}
	saved := tk.Must(os.ReadFile(filepath.Join(shell.home, binaries["darwin_arm64"].Asset())))
	tk.Equal(t, "the download", verify.Bytes(saved), verify.Bytes(binaries["darwin_arm64"].original))
	if output, err := shell.try(b.all("#pulumi pre")[1], "wrong"); err == nil {
		t.Errorf("a download with a wrong token succeeded: %s", output)
	}

	b.follow("Connect")
	b.do(chromedp.Click(chromedp.CSS(".command button")), chromedp.WaitVisible(chromedp.JSPath(copied)))
	b.inspect("connect")
	commands := b.all(".command pre")
	tk.Contains(t, shell.paste(commands[0], token), "localsite")
	tk.Contains(t, shell.paste(commands[1]+" && env", token), "_URL_OVERRIDES=", "TF_CLI_CONFIG_FILE=")
	tk.Contains(t, shell.paste(commands[2], token), "token:reader")

	b.open(page + "&platform=windows/amd64")
	tk.Contains(t, b.text("#pulumi"), "$env:PLANTON_MIRROR", "curl.exe", "windows_amd64.exe.gz")
}

func TestProvidersAndChartsHavePages(t *testing.T) {
	r, internet := startWithCharts(t)
	chart := internet.PutChart("https://charts.test/stable", fakecharts.Chart{Name: "cert-manager", Version: "1.15.2"})
	r.want(200, "/v1/downloads?url="+url.QueryEscape(chart.Address.String()))
	for _, version := range []string{"2.38.0", "2.9.0"} {
		zip := r.registry.Publish("hashicorp/kubernetes", version, platform.Platform{OS: "linux", Arch: "amd64"})
		r.want(200, source.DownloadPath(zip.Record().Name))
	}
	r.held("v0.3.26/kubernetescronjob", tk.Data(1, 100))
	b := r.browser()
	shell := r.terminal()

	tk.Contains(t, b.open("/"), "registry.opentofu.org/hashicorp/kubernetes", "2.38.0", "cert-manager")
	b.inspect("overview")
	tk.Contains(t, b.follow("Browse"), "Components and modules", "Providers", "Charts")
	b.inspect("browse")
	b.follow("registry.opentofu.org/hashicorp/kubernetes")
	tk.Equal(t, "the versions", fmt.Sprint(b.all(".name")), "[2.38.0 2.9.0]")
	b.inspect("versions")
	b.follow("2.38.0")
	b.inspect("release")
	tk.Contains(t, b.follow("registry.opentofu.org/hashicorp/kubernetes"), `source  = "hashicorp/kubernetes"`)
	b.inspect("provider")
	shell.paste(b.all(".command pre")[0], "")

	b.search("kubernetes")
	b.inspect("search-types")
	tk.Lacks(t, b.follow("Providers"), "kubernetescronjob")
	b.search("cert-manager 1.15")
	tk.Contains(t, b.follow("charts.test/cert-manager"), chart.Address.String())
	b.inspect("chart")
	shell.paste(b.all(".command pre")[0], "")
	saved := tk.Must(filepath.Glob(filepath.Join(shell.home, "*")))
	tk.Contains(t, fmt.Sprint(saved), "cert-manager-1.15.2.tgz", "terraform-provider-kubernetes_2.38.0_linux_amd64.zip")
}
